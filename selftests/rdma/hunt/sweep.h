/* SPDX-License-Identifier: GPL-2.0 */
/* Run something over and over, failing one more of its allocations each time. */
#ifndef RDMA_HUNT_SWEEP_H
#define RDMA_HUNT_SWEEP_H

#include <stdbool.h>

/* Whose allocations are counted and failed. */
enum sweep_scope {
	IN_CALLER,
	/* The caller's, as it fills a new device's GID table and tells the clients. */
	IN_CACHE_SETUP,
	IN_CLIENT_ADD,
	IN_WORKERS,
};

struct sweep_target {
	/*
	 * Only @run sees failures. It waits no longer than @patience_ms for
	 * anything, since a failure can lose a message. Both return 0 or -errno.
	 */
	int (*prepare)(void *arg);
	int (*run)(void *arg, int patience_ms);
	/* Undo both, and tell whether all references have been put. */
	bool (*check)(void *arg);
	void *arg;
	/* failslab can spare one function, and each transport needs its own. */
	bool iwarp;
};

/* Each allocation up to number @dense, then each @stride-th unless that is 0. */
struct sweep_pace {
	int dense;
	int stride;
};

/* Ends the program with KSFT_SKIP if the kernel cannot do it. Needs rxe loaded. */
void sweep_setup(void);

/*
 * Returns how many failures were injected, or -1 with a diagnostic after a
 * leak, a kernel warning or an error that no injected failure explains.
 */
int sweep(const struct sweep_target *target, enum sweep_scope scope,
	  struct sweep_pace pace);

#endif
