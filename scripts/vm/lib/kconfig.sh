# shellcheck shell=bash
# Reading config fragments and whole .config files.

# config_lines FILE: its settings as Kconfig spells them. Dies on a line that is
# neither a setting nor a comment.
config_lines()
{
	local lines wrong

	lines=$(unix_text "$1" | sed -E -e 's/\xc2\xa0/ /g; s/^\s+|\s+$//g;t trimmed' -e :trimmed \
		-e 's/^#\s*(CONFIG_\w+)\s+is not set\.?$/# \1 is not set/;t' \
		-e 's/^(CONFIG_\w+)\s*=\s*([ymn]|-?[0-9]+|0[xX][0-9a-fA-F]+|"([^"\\]|\\.)*")\s*(#.*)?$/\1=\2/;t' \
		-e 's/^(#.*)?$//;t' -e 's/^/!/')
	if wrong=$(grep -n -m1 '^!' <<<"$lines" | cat -v); then
		die "$1, line ${wrong/:!/: cannot understand: }" \
			"write CONFIG_NAME=y, m, n, a number or a \"string\""
	fi
	grep . <<<"$lines" || true
}

# Only Kconfig itself records the compiler.
is_whole_config() { grep -qE '^CONFIG_(CC_VERSION_TEXT|GCC_VERSION)=' "$1"; }
