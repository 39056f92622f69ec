/* SPDX-License-Identifier: GPL-2.0 */
/* What a test program needs of the machine. */
#ifndef RDMA_LIB_ENV_H
#define RDMA_LIB_ENV_H

/*
 * Call these from main(), env_setup() first. What is missing ends the program
 * with KSFT_SKIP and the reason.
 */

/* Needs root. Loads the common modules and enters a new network namespace. */
void env_setup(void);
void env_require_module(const char *name);
/* Includes failslab_setup(). */
void env_require_failslab(void);

/* For a module that only some cases need. Returns 0 or -errno. */
int env_load_module(const char *name);
/* Moves the calling thread to a new network namespace. Returns 0 or -errno. */
int env_new_netns(void);

/* Outside the harness: fail the program if @ret is a -errno. */
void must(int ret, const char *what);

#endif
