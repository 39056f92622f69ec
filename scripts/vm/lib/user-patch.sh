# shellcheck shell=bash
# A user's PATCH: a plain diff, a saved mail or an mbox of several.

user_diffs=()
declare -A diff_origin diff_strip

# "diff -u x.orig x" and "git diff --no-prefix" start with the kernel's own directories.
KERNEL_DIRS='Documentation|arch|block|crypto|drivers|fs|include|init|io_uring|ipc|kernel|lib'
KERNEL_DIRS+='|mm|net|rust|samples|scripts|security|sound|tools|usr|virt'

# read_user_patch FILE: adds its diffs to user_diffs.
read_user_patch()
{
	local mails mail diff before=${#user_diffs[@]}

	mails=$(mktemp -d "$SCRATCH/mails.XXX")
	unix_text "$1" | plain_git mailsplit -b -o"$mails" >/dev/null
	for mail in "$mails"/*; do
		diff=$mail.diff
		plain_git mailinfo --quoted-cr=strip /dev/null "$diff" <"$mail" >/dev/null ||
			die "$1 cannot be read as a mail"
		# A cover letter or a reply has no diff.
		grep -qE '^(diff --git|\+\+\+) ' "$diff" || continue
		diff_origin[$diff]=$1 diff_strip[$diff]=1
		! grep -qE "^\+\+\+ ($KERNEL_DIRS)/" "$diff" ||
			! grep -qE "^--- (($KERNEL_DIRS)/|/dev/null)" "$diff" || diff_strip[$diff]=0
		plain_git -C / apply -p"${diff_strip[$diff]}" --numstat "$diff" >/dev/null ||
			die "$1 is not a patch, or its lines have been wrapped"
		user_diffs+=("$diff")
	done
	((${#user_diffs[@]} > before)) || die "$1 is not a patch"
}

user_patch_files()
{
	local diff

	for diff in "${user_diffs[@]}"; do
		touched_files -p"${diff_strip[$diff]}" "$diff"
	done
}

# commit_user_patches REPO CIRCUMSTANCES
commit_user_patches()
{
	local diff

	for diff in "${user_diffs[@]}"; do
		plain_git -C "$1" apply -p"${diff_strip[$diff]}" --index --whitespace=nowarn "$diff" ||
			die "${diff_origin[$diff]} does not apply to Linux $(tree_version "$1") $2" \
				"its paths must start at the top of the kernel's tree"
		plain_git -C "$1" commit -q --allow-empty -m "${diff_origin[$diff]##*/}"
	done
}
