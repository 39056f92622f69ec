/* SPDX-License-Identifier: GPL-2.0 */
/* A software RDMA device on one end of a veth pair. Errors are -errno. */
#ifndef RDMA_LIB_TESTBED_H
#define RDMA_LIB_TESTBED_H

#include <net/if.h>

struct testbed {
	/* Unique on the machine. */
	char dev[IF_NAMESIZE];
	char netdev[IF_NAMESIZE];
	char peer[IF_NAMESIZE];
	/* The addresses of @netdev, in subnets that no other testbed has. */
	char ip4[16];
	char ip6[40];
	/* Set by testbed_add_dev(). */
	int dev_index;
	int gid4;
	int gid6;
};

/* Create the veth pair, up and with its addresses, but no RDMA device. */
int testbed_create(struct testbed *tb);
/* Add the device and wait for its GIDs. @type is "rxe" or "siw". */
int testbed_add_dev(struct testbed *tb, const char *type);
/*
 * Delete the device, which is when the kernel warns of a leaked GID reference.
 * Close its verbs contexts first: they would put off its release.
 */
int testbed_del_dev(struct testbed *tb);
/* Delete what is left. A leaked GID entry pins the netdev: never wait for it. */
void testbed_destroy(struct testbed *tb);

#endif
