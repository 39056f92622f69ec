// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "file.h"
#include "kallsyms.h"
#include "tracker.h"

#define TRACKER_DIR	"/sys/kernel/debug/ref_tracker"

/*
 * Each stack is "<name> has <refs>/<total> users at", a line for each frame
 * and an empty line. Stacks beyond the display limit are only summed up, as
 * "<name> skipped reports about <refs>/<total> users."
 */
#define STACK_MARK	" has "
#define SKIPPED_MARK	" skipped reports about "

bool tracker_built(void)
{
	unsigned long long start, end;

	return !kallsyms_range(TRACKER_TABLE_FRAME, &start, &end);
}

/* Not told from the entries' files: their absence is a fault to be found. */
bool tracker_present(void)
{
	return !access(TRACKER_DIR, F_OK) && tracker_built();
}

/* Sum the counts that follow @mark, in the stacks that contain @frame. */
static int sum_refs(const char *text, const char *mark, const char *frame,
		    int *stacks)
{
	const char *end;
	int sum = 0, refs;

	while ((text = strstr(text, mark))) {
		text += strlen(mark);
		end = strstr(text, "\n\n") ?: text + strlen(text);
		if (sscanf(text, "%d/", &refs) != 1 ||
		    !memmem(text, end - text, frame, strlen(frame)))
			continue;
		sum += refs;
		if (stacks)
			++*stacks;
	}
	return sum;
}

static int read_entry(struct tracker_view *view, const char *name)
{
	size_t used = strlen(view->text), room = sizeof(view->text) - used;
	char path[PATH_MAX];
	int len;

	snprintf(path, sizeof(path), TRACKER_DIR "/%s", name);
	len = file_read(path, view->text + used, room);
	/* The entry is gone, and its file is about to go or just has. */
	if (len == -ENODATA || len == -ENOENT || len == -EIO) {
		view->text[used] = '\0';
		return 0;
	}
	if (len < 0)
		return len;
	if (len == room - 1)
		return -E2BIG;

	view->entries++;
	return 0;
}

int tracker_read(struct tracker_view *view, int dev_index, int gid_index)
{
	struct dirent *file;
	char prefix[64];
	int len, ret = 0;
	DIR *dir;

	view->entries = 0;
	view->refs = 0;
	view->stacks = 0;
	view->text[0] = '\0';

	len = sprintf(prefix, "rdma_gid-%d-1-", dev_index);
	if (gid_index != TRACKER_ANY_GID)
		len += sprintf(prefix + len, "%d@", gid_index);

	dir = opendir(TRACKER_DIR);
	if (!dir)
		return errno == ENOENT ? 0 : -errno;
	while (!ret && (file = readdir(dir)))
		if (!strncmp(file->d_name, prefix, len))
			ret = read_entry(view, file->d_name);
	closedir(dir);

	view->refs = sum_refs(view->text, STACK_MARK, "", &view->stacks) +
		     sum_refs(view->text, SKIPPED_MARK, "", NULL);
	return ret;
}

int tracker_count(const struct tracker_view *view, const char *prefix)
{
	char frame[128];

	snprintf(frame, sizeof(frame), " %s", prefix);
	return sum_refs(view->text, STACK_MARK, frame, NULL);
}
