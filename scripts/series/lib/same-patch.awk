# SPDX-License-Identifier: GPL-2.0
# usage: awk -v mainline=N -f same-patch.awk PATCH...
# Compares backported patches with the first N files, which are mainline's, and
# with each other. Blob ids and line numbers do not count. Prints rows of:
#   same      PATCH  an earlier file that it can be a link to
#   reworded  PATCH  mainline's, if the changelogs differ in more than the note

function finish(	slug)
{
	slug = file
	sub(/.*\/[0-9]+-/, "", slug)
	if (++files <= mainline) {
		mainline_file[slug] = file
		mainline_log[slug] = changelog
		mainline_diff[slug] = diff
		return
	}
	if (slug in mainline_log && mainline_log[slug] != changelog)
		print "reworded\t" file "\t" mainline_file[slug]
	# A note is about a difference from mainline, and goes when that does.
	if (slug in mainline_log && mainline_log[slug] == changelog && mainline_diff[slug] == diff)
		print "same\t" file "\t" mainline_file[slug]
	else if ((changelog, note, diff) in first)
		print "same\t" file "\t" first[changelog, note, diff]
	else
		first[changelog, note, diff] = file
}

FNR == 1 {
	if (NR > 1)
		finish()
	file = FILENAME
	part = "header"
	changelog = note = diff = ""
	next
}

part == "header" {
	sub(/^Subject: \[PATCH[^]]*\]/, "Subject:")
	changelog = changelog $0
	if ($0 == "")
		part = "changelog"
	next
}

part == "changelog" && /^\[ [0-9]+\.[0-9]+(:|,| and )/ { part = "note" }
part == "note" {
	note = note $0 "\n"
	if (/ \]$/)
		part = "changelog"
	next
}

part == "changelog" && $0 == "---" { part = "diffstat" }
part == "changelog" { changelog = changelog "\n" $0 }

part == "diffstat" && /^diff --git / { part = "diff" }
part == "diff" && !/^index / { diff = diff (/^@@ / ? "@@" : $0) "\n" }

END {
	if (NR)
		finish()
}
