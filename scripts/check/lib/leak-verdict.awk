# SPDX-License-Identifier: GPL-2.0
# Reads a console log and judges the report before the first warning. HOLDER and
# INNOCENT, in the environment, are regexes for a function's whole name.

function finish(message, status) {
	print message
	judged = 1
	exit status
}

function matches(name, regex) {
	sub(/\..*/, "", name)
	return regex != "" && name ~ "^(" regex ")$"
}

function forget() {
	entries = stacks = untracked = last_named = 0
	innocent = ""
	split("", named)
}

# As syzbot does, look only at what the warning's own task printed.
function judge(task,    i, text, name) {
	forget()
	for (i = 1; i <= count[task]; i++) {
		text = printed[task, i]
		if (text ~ / GID port [0-9]+ index /) {
			entries++
			untracked += text !~ / untracked=0( |$)/
		} else if (text ~ / users at$/) {
			stacks++
		} else if (text ~ / users with no stack$/) {
			untracked++
		} else if (text ~ /^ +[A-Za-z0-9_.]+\+0x/) {
			name = text
			gsub(/^ +|\+0x.*/, "", name)
			if (matches(name, ENVIRON["HOLDER"])) {
				named[stacks]
				last_named = i
			}
			if (matches(name, ENVIRON["INNOCENT"]))
				innocent = name
		} else if (text !~ /^ *$|^ +0x|cut here|GID (entry ref )?leak|skipped reports/) {
			forget()
		}
	}

	if (!entries || !stacks)
		finish("no holder was printed before the warning", 1)
	if (untracked)
		finish("a reference is untracked", 1)
	if (innocent != "")
		finish("blames the innocent " innocent, 1)
	for (i = 1; i <= stacks; i++)
		if (!(i in named))
			finish("stack " i " of " stacks " lacks " ENVIRON["HOLDER"], 1)
	if (count[task] - last_named >= 50)
		finish("the holder is more than 50 lines before the warning", 1)
	finish(ENVIRON["HOLDER"] " in " stacks " of " stacks " stacks", 0)
}

match($0, /^\[ *[0-9.]+\]\[ *[TC][0-9]+\] ?/) {
	text = substr($0, RLENGTH + 1)
	task = substr($0, 1, RLENGTH)
	gsub(/^[^]]*\]|[][ ]/, "", task)
	if (text ~ /WARNING:|BUG:/) {
		if (text !~ /gid_table_release_one/)
			finish("another report came first: " text, 1)
		judge(task)
	}
	printed[task, ++count[task]] = text
}

END {
	if (!judged)
		finish("no leak was reported", 1)
}
