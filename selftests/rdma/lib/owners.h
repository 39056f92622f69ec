/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that keeps reading the owners of GIDs in debugfs, if they are there. */
#ifndef RDMA_LIB_OWNERS_H
#define RDMA_LIB_OWNERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define OWNERS_DIR	"/sys/kernel/debug/rdma_gids"

/* Read the counts only while the watch is stopped. They add up over all runs. */
struct owners_watch {
	pthread_t thread;
	atomic_bool stop;
	unsigned long listings;
	/* The owners on this process's devices that are this process, and that are not. */
	unsigned long ours, strangers;
};

bool owners_available(void);
/* Returns 0 or -errno. */
int owners_start_watch(struct owners_watch *watch);
void owners_stop_watch(struct owners_watch *watch);

#endif
