# Reads a console in console_msg_format=syslog. Writes all of it to the file
# CONSOLE_LOG and prints the kernel's own lines, both without the priority.
# What user space writes to /dev/kmsg has a priority of 8 or more.

function stamp(text) {
	return match(text, /^<[0-9]+>\[[^]]*\]/) ? substr(text, 1, RLENGTH) : ""
}

# A warning can take the console over in mid-record, which is then printed again.
/^\*\* replaying previous printk message/ {
	n -= n > 0
	replay = 1
	next
}

replay {
	while (n > 0 && stamp($0) != "" && stamp(line[n]) == stamp($0))
		n--
	replay = 0
}

{ line[++n] = $0 }

END {
	printf "" >ENVIRON["CONSOLE_LOG"]
	for (i = 1; i <= n; i++) {
		text = line[i]
		kernel = 0
		# A program's unfinished line on /dev/console can come before a record.
		if (match(text, /<[0-9]+>\[ *[0-9]+\.[0-9]+\]/)) {
			before = substr(text, 1, RSTART - 1)
			text = substr(text, RSTART)
			kernel = text ~ /^<[0-7]>/
			sub(/^<[0-9]+>/, "", text)
			if (before != "")
				print before >ENVIRON["CONSOLE_LOG"]
		}
		print text >ENVIRON["CONSOLE_LOG"]
		if (kernel)
			print text
	}
}
