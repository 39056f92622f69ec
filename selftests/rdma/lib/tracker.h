/* SPDX-License-Identifier: GPL-2.0 */
/* The holders of GID entries, as CONFIG_INFINIBAND_GID_REFCNT_TRACKER shows them. */
#ifndef RDMA_LIB_TRACKER_H
#define RDMA_LIB_TRACKER_H

#include <stdbool.h>

#define TRACKER_ANY_GID		(-1)
/* The function that allocates every cookie. */
#define TRACKER_ALLOC_FRAME	"ref_tracker_alloc"
/* In the stack of the reference that the table has on each valid entry. */
#define TRACKER_TABLE_FRAME	"gid_tracker_add_entry"

struct tracker_view {
	/* Entries, deleted ones that are still pinned included. */
	int entries;
	/* References, and the distinct stacks that took them. */
	int refs;
	int stacks;
	/* What the files held, for tracker_count() and for logging. */
	char text[32768];
};

bool tracker_built(void);
/* The same, and ref_tracker has its debugfs directory. */
bool tracker_present(void);

/*
 * Read the entries at @gid_index of port 1 of the device with @dev_index.
 * Returns 0 or -errno. Without the tracker there are no entries.
 */
int tracker_read(struct tracker_view *view, int dev_index, int gid_index);
/* The references whose stack has a function that starts with @prefix. */
int tracker_count(const struct tracker_view *view, const char *prefix);

#endif
