# shellcheck shell=bash
# Finds the fewest programs of a log that give its fault. A program is known by its
# number. The caller's try_programs NUMBER... runs some, in a boot of their own, and
# succeeds if the fault shows.

# narrow DEADLINE NUMBER...: sets kept. The least likely come first, and are dropped
# first. Fails if the time ran out before each had been shown to be needed.
narrow()
{
	local deadline=$1 size first rest

	shift
	kept=("$@") size=$#
	while ((size > 1)); do
		size=$(((size + 1) / 2)) first=0
		while ((first < ${#kept[@]} && size < ${#kept[@]})); do
			rest=("${kept[@]:0:first}" "${kept[@]:first+size}")
			if try_programs "${rest[@]}"; then
				kept=("${rest[@]}")
			else
				first=$((first + size))
			fi
			((SECONDS < deadline || ${#kept[@]} == 1)) || return 1
		done
	done
}
