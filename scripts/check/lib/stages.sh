# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The stages, the key of all that each depends on, and the results that are kept.

# What ran here, and what was written down anywhere. Both have the table's rows.
OUTCOMES=$CACHE/results/stages.md
RECORD=$TOP/Documentation/results.md

# read_stages SET: sets names, and command and lane by name.
read_stages()
{
	local name sets where line

	declare -gA command=() lane=()
	names=()
	while IFS=$'\t' read -r name sets where line; do
		[[ " $sets " == *" $1 "* || ($1 == test-all && " $sets " == *' test '*) ]] || continue
		names+=("$name")
		command[$name]=$line lane[$name]=$where
	done < <(table "$SCRIPTS/check/stages.tsv")
}

# inputs_of STAGE: of the paths on its input, those that inputs.tsv gives it.
# shellcheck disable=SC2053
inputs_of()
{
	local path rows row stages glob

	mapfile -t rows < <(table "$SCRIPTS/check/inputs.tsv")
	while read -r path; do
		stages=('*')
		for row in "${rows[@]}"; do
			[[ $path == ${row%$'\t'*} ]] || continue
			read -ra stages <<<"${row#*$'\t'}"
			break
		done
		for glob in "${stages[@]}"; do
			[[ $1 != $glob ]] || { printf '%s\n' "$path" && break; }
		done
	done
}

project_files() { (cd "$TOP" && find -L "${PROJECT_FILES[@]}" -type f ! -name '*.pyc' | sort); }

# series_diffs STAGE: the order of KERNEL's patches, and what they change in its inputs.
series_diffs()
{
	local patches stage=$1 wanted

	# TESTS may name any selftest, and the stage kselftest runs them all.
	[[ -z ${TESTS:-} ]] || stage=kselftest
	mapfile -t patches < <(series_patches all)
	wanted=$(awk '/^diff --git / { print $3 }' "${patches[@]}" | sort -u | inputs_of "$stage" | xargs)
	awk -v wanted=" $wanted " '
		FNR == 1 { n = split(FILENAME, part, "/"); print part[n - 1], part[n]; inside = 0 }
		/^diff --git / { inside = index(wanted, " " $3 " ") }
		inside && !/^index /' "${patches[@]}"
}

# The variables that choose what a stage does, and the files that they name.
given_variables()
{
	local name

	for name in $(table "$SCRIPTS/variables.tsv" | awk -F'\t' '$2 ~ /test-all/ { print $1 }'); do
		[[ ${!name:-} && $name != @(STAGES|FORCE|JOBS|ACCEL) ]] || continue
		echo "$name=${!name}"
		case $name in
		PATCH | CONFIG) cat "$(user_file "$name" "${!name}")" ;;
		# Nothing tells cheaply whether a tree has changed, so its key is never the same.
		LINUX) cat /proc/sys/kernel/random/uuid ;;
		esac
	done
}

# stage_key NAME
stage_key()
{
	local line=${KERNEL:-$(newest_line)}

	[[ ! ${command[$1]} =~ KERNEL=([0-9.]+) ]] || line=${BASH_REMATCH[1]}
	{
		echo "${command[$1]}"
		given_variables
		KERNEL=$line series_diffs "$1"
		project_files | inputs_of "$1" | (cd "$TOP" && xargs -d'\n' sha256sum)
	} | digest | cut -c1-12
}

# last_outcome NAME KEY: its newest row under that key, if there is one.
last_outcome() { grep -hsF "| $1 | " "$RECORD" "$OUTCOMES" | grep -F "| $2 |" | tail -n1 || true; }

# keep_outcome NAME KEY STATE SECONDS SUMMARY
keep_outcome()
{
	local machine

	machine="$(nproc) × $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo | grep . || uname -m)"
	mkdir -p "${OUTCOMES%/*}"
	echo "| $1 | $3 | ${5//|/,} | $4 | $(date +%F) | ${machine//|/,} | $2 |" >>"$OUTCOMES"
}
