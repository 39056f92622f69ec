#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: [ADOPT=yes] [WHICH=1-fixes|2-tracker] [OUT=DIR] send.sh
# Prepares each series with b4 and writes its mails to OUT (default outgoing/).
# It sends nothing. ADOPT=yes makes you the author and adds your sign-off.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

out=$(user_path "${OUT:-$TOP/outgoing}")
which=${WHICH:-1-fixes 2-tracker}
[[ ${WHICH:-1-fixes} =~ ^(1-fixes|2-tracker)$ ]] ||
	die "WHICH must be 1-fixes or 2-tracker, not '$WHICH'"
[[ ${ADOPT:-no} =~ ^(yes|no)$ ]] || die "ADOPT must be yes or no, not '$ADOPT'"
select_kernel
! backport_dir >/dev/null || die "only the mainline series can be posted, not that for $KERNEL"
for series in $which; do
	[[ ! -e $out/$series ]] ||
		die "$out/$series exists, and may hold your edits" "move it away, or give another OUT="
done

need git:git
name=$(git -C "${LINUX:-$TOP}" config user.name) || true
email=$(git -C "${LINUX:-$TOP}" config user.email) || true
PLACEHOLDER='(@|\.)(example(\.[a-z]+)?|invalid|test|local(host|domain)?|\(none\))$|no-?reply'
if [[ -z $name || ${name,,} == 'your name' || $email != *@*.* || ${email,,} =~ $PLACEHOLDER ]]; then
	die "'$name <$email>' is not an identity to post under" \
		"set git's user.name and user.email to your own"
fi
need b4:b4 git-filter-repo
source_dir=$("$SCRIPTS/fetch.sh")
make_scratch

has_history()
{
	[[ ${LINUX:-} && -e $LINUX/.git ]] && (($(git -C "$LINUX" rev-list --count -2 HEAD) > 1))
}

# Sets up REPO with the files that the series touches, as they are unpatched.
create_repo()
{
	if has_history; then
		git clone -q --shared --no-tags --no-checkout "$LINUX" "$REPO"
		git -C "$REPO" remote remove origin
		{ touched_files "$TOP"/patches/{1-fixes,2-tracker}/*.patch && echo Makefile; } |
			sed 's,^,/,' | git -C "$REPO" sparse-checkout set --no-cone --stdin
		git -C "$REPO" checkout -qB base "$(git -C "$LINUX" rev-parse HEAD)"
	else
		PATCH='' "$SCRIPTS/apply.sh" --series all "$SCRATCH/applied"
		git clone -q -c advice.detachedHead=false -b base "$SCRATCH/applied" "$REPO"
		git -C "$REPO" remote remove origin
		git -C "$REPO" tag -d base >/dev/null
		git -C "$REPO" checkout -qb base
		rm -rf "$SCRATCH/applied"
	fi
	git -C "$REPO" config user.name "$name"
	git -C "$REPO" config user.email "$email"
}

# b4 would name any base, but only a commit of the user's clone is a public one.
write_cover_template()
{
	# shellcheck disable=SC2016
	{
		printf '%s\n' '${cover}' '' --- '${shortlog}' '' '${diffstat}' ---
		[[ $1 != public ]] || echo 'base-commit: ${base_commit}'
		printf '%s\n' 'change-id: ${change_id}' '' 'Best regards,' '-- ' '${signature}'
	} >"$REPO/.git/cover-template"
	git -C "$REPO" config b4.prep-cover-template .git/cover-template
}

# Even to write files b4 wants a mail server. It gets one that can only fail.
offline_b4()
{
	(cd "$REPO" && GIT_CONFIG_COUNT=2 \
		GIT_CONFIG_KEY_0=sendemail.smtpServer GIT_CONFIG_VALUE_0=/bin/false \
		GIT_CONFIG_KEY_1=core.editor GIT_CONFIG_VALUE_1="cp $SCRATCH/cover.txt" \
		PATH=/usr/bin:$PATH b4 --offline-mode "$@") </dev/null >"$SCRATCH/b4.log" 2>&1 ||
		die "b4 $* failed" "$(tail "$SCRATCH/b4.log")"
}

# prepare SERIES TARGET-TREE
prepare()
{
	local REPO=$SCRATCH/$1/linux base=private fixes=("$TOP"/patches/1-fixes/*.patch)
	local maintainers="$source_dir/scripts/get_maintainer.pl"

	create_repo
	! has_history || base=public
	# Not by its last patch, which submitting.md says may be held back.
	if [[ $1 == 2-tracker && ! -d $REPO/$SELFTESTS/lib ]]; then
		am_patches "$REPO" "${fixes[@]}"
		base=private
	fi
	git -C "$REPO" checkout -qb "rdma-gid-${1#?-}"
	am_patches "$REPO" "$TOP/patches/$1"/*.patch
	if [[ ${ADOPT:-} == yes ]]; then
		git -C "$REPO" rebase -q base \
			--exec 'git commit -q --amend --no-edit --no-verify --reset-author -s' 2>"$SCRATCH/log" ||
			die "cannot adopt $1" "$(<"$SCRATCH/log")"
	fi

	write_cover_template "$base"
	cp "$maintainers" "$REPO/.git"
	maintainers="perl .git/get_maintainer.pl --no-tree --mpath MAINTAINERS"
	maintainers+=" --nogit --nogit-fallback --nogit-chief-penguins --norolestats"
	git -C "$REPO" config b4.send-auto-to-cmd "$maintainers --nol"
	git -C "$REPO" config b4.send-auto-cc-cmd "$maintainers --nom"
	cp "$TOP/patches/$1/cover.txt" "$SCRATCH"
	offline_b4 prep --enroll base
	offline_b4 prep --edit-cover
	offline_b4 prep --set-prefixes "$2"
	offline_b4 prep --auto-to-cc
	offline_b4 send --no-sign --output-dir "$SCRATCH/$1/mails"
	publish "$SCRATCH/$1" "$out/$1"
}

for series in $which; do
	say "preparing $series"
	[[ $series == 1-fixes ]] && target=rdma-rc || target=rdma-next
	prepare "$series" "$target"
	echo "The mails are in $out/$series/mails. Nothing was sent."
	if [[ ${ADOPT:-} == yes ]]; then
		printf 'To send them:\n  (cd %q && b4 send)\n' "$out/$series/linux"
	else
		echo "They are a preview, with no author of yours and no sign-off: see ADOPT=yes."
	fi
done
