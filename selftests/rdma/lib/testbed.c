// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "deadline.h"
#include "file.h"
#include "gid.h"
#include "netdev.h"
#include "nldev.h"
#include "testbed.h"

#define NETDEV_DEL_WAIT_MS	3000

/* A link-local address would add its GID at a time of its own choosing. */
static int up_without_link_local(const char *netdev)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/%s/addr_gen_mode",
		 netdev);
	return file_write(path, "1") ?: netdev_set_up(netdev, true);
}

int testbed_create(struct testbed *tb)
{
	static atomic_uint created;
	unsigned short n = created++;
	unsigned int pid = getpid() & 0xffffff;

	memset(tb, 0, sizeof(*tb));
	snprintf(tb->dev, sizeof(tb->dev), "rdma%x_%x", pid, n);
	snprintf(tb->netdev, sizeof(tb->netdev), "veth%x_%x", pid, n);
	snprintf(tb->peer, sizeof(tb->peer), "peer%x_%x", pid, n);
	snprintf(tb->ip4, sizeof(tb->ip4), "198.18.%d.1", n % 256);
	snprintf(tb->ip6, sizeof(tb->ip6), "2001:db8:%x::1", n);

	return netdev_add_veth(tb->netdev, tb->peer) ?:
	       up_without_link_local(tb->peer) ?:
	       up_without_link_local(tb->netdev) ?:
	       netdev_add_addr(tb->netdev, tb->ip4) ?:
	       netdev_add_addr(tb->netdev, tb->ip6);
}

int testbed_add_dev(struct testbed *tb, const char *type)
{
	int ret = nldev_add(tb->dev, type, tb->netdev);

	if (ret)
		return ret;

	tb->dev_index = nldev_index(tb->dev);
	if (tb->dev_index < 0)
		return tb->dev_index;

	/* iWARP has one GID, whatever the addresses. */
	if (!strcmp(type, "siw")) {
		tb->gid4 = 0;
		tb->gid6 = 0;
		return 0;
	}

	tb->gid4 = gid_wait(tb->dev, tb->ip4);
	tb->gid6 = gid_wait(tb->dev, tb->ip6);
	return tb->gid4 < 0 || tb->gid6 < 0 ? -ETIMEDOUT : 0;
}

int testbed_del_dev(struct testbed *tb)
{
	return nldev_del(tb->dev);
}

void testbed_destroy(struct testbed *tb)
{
	pid_t pid;

	nldev_del(tb->dev);

	/*
	 * Deleting a pinned netdev blocks for good. Leave that to a child, and
	 * do not let it keep the pipe open that the results are read from.
	 */
	pid = fork();
	if (!pid) {
		syscall(__NR_close_range, 0, ~0U, 0);
		_exit(!!netdev_del(tb->netdev));
	}
	if (pid > 0)
		wait_for(waitpid(pid, NULL, WNOHANG), NETDEV_DEL_WAIT_MS);
}
