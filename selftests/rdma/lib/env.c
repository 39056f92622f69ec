// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "env.h"
#include "failslab.h"
#include "file.h"
#include "health.h"
#include "kselftest.h"
#include "netdev.h"

void must(int ret, const char *what)
{
	if (ret < 0)
		ksft_exit_fail_msg("cannot %s: %s\n", what, strerror(-ret));
}

int env_load_module(const char *name)
{
	char * const argv[] = { "modprobe", "-q", (char *)name, NULL };
	char path[128];
	int ret, status;
	pid_t pid;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	if (!access(path, F_OK))
		return 0;

	ret = posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ);
	if (ret)
		return -ret;
	if (waitpid(pid, &status, 0) < 0)
		return -errno;
	return status ? -ENOENT : 0;
}

void env_require_module(const char *name)
{
	if (env_load_module(name))
		ksft_exit_skip("cannot load module %s\n", name);
}

void env_require_failslab(void)
{
	if (failslab_setup())
		ksft_exit_skip("needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS\n");
}

/*
 * A closed TCP socket whose address is gone retries for minutes. It would keep
 * the namespace, and a later test could not change the RDMA namespace mode.
 */
int env_new_netns(void)
{
	if (unshare(CLONE_NEWNET))
		return -errno;
	return file_write("/proc/sys/net/ipv4/tcp_orphan_retries", "1");
}

static void enter_netns(void)
{
	char shared[4] = "";
	int ret;

	/* Otherwise a new device stays in init_net, out of reach. */
	file_read("/sys/module/ib_core/parameters/netns_mode", shared,
		  sizeof(shared));
	if (shared[0] == 'N')
		ksft_exit_skip("needs 'rdma system set netns shared'\n");

	ret = env_new_netns();
	if (ret)
		ksft_exit_skip("no network namespace: %s\n", strerror(-ret));
	if (netdev_set_up("lo", true))
		ksft_exit_fail_msg("cannot bring up lo\n");
}

void env_setup(void)
{
	struct health health;

	/* What was reported must not be lost if the kernel then goes down. */
	setvbuf(stdout, NULL, _IOLBF, 0);

	if (geteuid())
		ksft_exit_skip("needs root\n");
	if (health_start(&health))
		ksft_exit_skip("needs debugfs and /sys/kernel/warn_count\n");
	if (access("/proc/sys/net/ipv6", F_OK))
		ksft_exit_skip("needs IPv6\n");

	env_require_module("veth");
	env_require_module("rdma_ucm");
	env_require_module("ib_uverbs");
	enter_netns();
}
