// SPDX-License-Identifier: GPL-2.0
/*
 * SMC-R over rxe must give back its GID references, whichever allocation fails
 * while it sets up a link, and when the device is deleted under a connection.
 *
 * Client and server each have a namespace and a device, on the two ends of a
 * veth pair. Every try is a first contact, because deleting the addresses in
 * between ends the link groups of the try before.
 *
 * By default a few allocations of each site fail, with --full every one.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <linux/smc_diag.h>

#include "kselftest.h"
#include "lib/deadline.h"
#include "lib/env.h"
#include "lib/failslab.h"
#include "lib/gid.h"
#include "lib/health.h"
#include "lib/inet.h"
#include "lib/netdev.h"
#include "lib/nldev.h"
#include "lib/smc.h"
#include "lib/testbed.h"

/* Fixed: the kernel's table is small, and a killed run leaves its entry there. */
#define UEID			"KSELFTEST-RDMA"

/* After an injected failure an answer may never come. */
#define INJECTED_WAIT_MS	1000
#define FIRST_FAILURE_WAIT_MS	5000
/* SMC gives up on a peer after 2 s, which a busy machine can take. */
#define CONNECT_TRIES		3
/* Without --full, the 1st, 4th, 16th... allocation fails. */
#define SAMPLE_FACTOR		4

static const struct site {
	const char *name;
	/* Allocations with this on their stack; if NULL, those of connect(). */
	const char *func;
	/* @func runs only for a QP that has reached RTR, so holds a GID. */
	bool after_rtr;
	/* Without --full, no later allocation fails. */
	int sample_max;
} sites[] = {
	{ "connect()", NULL, false, 64 },
	{ "accept worker", "smc_tcp_listen_work", false, 1 },
	{ "handshake worker", "smc_listen_work", false, 16 },
	{ "client's CLC confirm", "smc_clc_send_confirm", true, 1 },
	{ "LLC receive", "smc_llc_rx_handler", true, 1 },
	{ "server's second link", "smc_llc_srv_add_link", true, 1 },
	{ "client's second link", "smc_llc_cli_add_link", true, 1 },
};

struct connection {
	int listener, client, server;
};

static struct side {
	int netns;
	struct testbed tb;
	int idle_qps;
} client, server;

static struct health health;
static bool full;

static int or_errno(int ret)
{
	return ret < 0 ? -errno : ret;
}

static void enter(const struct side *side)
{
	must(or_errno(setns(side->netns, CLONE_NEWNET)), "switch namespace");
}

static int mode_in(const struct side *side, int fd)
{
	enter(side);
	return smc_mode(fd);
}

static bool readable(int fd, int ms)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };

	return poll(&pfd, 1, ms) == 1;
}

static bool pass_byte(int from, int to, int ms)
{
	char byte = 0;

	return send(from, "x", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 &&
	       readable(to, ms) && recv(to, &byte, 1, MSG_DONTWAIT) == 1 &&
	       byte == 'x';
}

/* Make the sockets, and tell where the listener is. */
static void conn_open(struct connection *c, union inet_sockaddr *addr)
{
	socklen_t len = inet_parse(server.tb.ip4, 0, addr);

	c->server = -1;
	enter(&client);
	c->client = socket(AF_SMC, SOCK_STREAM, 0);
	must(or_errno(c->client), "make a socket");
	enter(&server);
	c->listener = socket(AF_SMC, SOCK_STREAM | SOCK_NONBLOCK, 0);
	must(or_errno(c->listener), "make a socket");
	must(or_errno(bind(c->listener, &addr->sa, len) ?:
		      listen(c->listener, 1) ?:
		      getsockname(c->listener, &addr->sa, &len)), "listen");
}

/* Accept. True if data then flows both ways, over RDMA and not over TCP. */
static bool conn_works(struct connection *c, int ms)
{
	if (readable(c->listener, ms))
		c->server = accept(c->listener, NULL, NULL);

	return c->server >= 0 && pass_byte(c->client, c->server, ms) &&
	       pass_byte(c->server, c->client, ms) &&
	       mode_in(&client, c->client) == SMC_DIAG_MODE_SMCR &&
	       mode_in(&server, c->server) == SMC_DIAG_MODE_SMCR;
}

static void conn_close(struct connection *c)
{
	close(c->client);
	if (c->server >= 0)
		close(c->server);
	close(c->listener);
}

/* A deleted entry keeps its slot for as long as anything holds it. */
static bool address_regains_slot(const struct testbed *tb)
{
	int index;

	must(netdev_add_addr(tb->netdev, tb->ip4), "add the address");
	index = gid_wait(tb->dev, tb->ip4);
	if (index == tb->gid4)
		return true;

	must(netdev_del_addr(tb->netdev, tb->ip4), "delete the address");
	wait_for(!gid_valid(tb->dev, index), WAIT_MS);
	return false;
}

static int links_of(const struct side *side)
{
	return nldev_count(side->tb.dev_index, "qp") - side->idle_qps;
}

/* If SMC keeps a QP or the GID, no later try makes sense. */
static void end_links_of(const struct side *side)
{
	const struct testbed *tb = &side->tb;

	enter(side);
	must(netdev_del_addr(tb->netdev, tb->ip4), "delete the address");

	if (!wait_for(!gid_valid(tb->dev, tb->gid4) && !links_of(side), WAIT_MS))
		ksft_exit_fail_msg("SMC keeps a QP whose address is gone\n");
	if (!wait_for(address_regains_slot(tb), WAIT_MS))
		ksft_exit_fail_msg("the GID entry outlives SMC's QPs\n");
}

static void end_links(void)
{
	end_links_of(&server);
	end_links_of(&client);
}

/* Leaves @c open in any case. */
static bool connect_undisturbed(struct connection *c)
{
	union inet_sockaddr addr;
	int try;

	for (try = 1; ; try++) {
		conn_open(c, &addr);
		if (!connect(c->client, &addr.sa, sizeof(addr.in)) &&
		    conn_works(c, WAIT_MS))
			return true;
		if (try == CONNECT_TRIES)
			return false;
		conn_close(c);
		end_links();
	}
}

static bool failure_came(void)
{
	long left;

	return !failslab_get("times", &left) && !left;
}

/* True if there was an @nth allocation to fail. */
static bool connect_failing(const struct site *site, int nth, int *survived)
{
	union inet_sockaddr addr;
	struct connection c;
	int ret, missed = 0;
	bool works;

	conn_open(&c, &addr);
	must(site->func ? fail_any_arm(nth) : fail_nth_arm(nth), "arm failslab");
	ret = connect(c.client, &addr.sa, sizeof(addr.in));
	if (!site->func)
		missed = fail_nth_disarm();
	works = !ret && conn_works(&c, INJECTED_WAIT_MS);
	if (site->func) {
		/* The second link is set up while the first already works. */
		wait_for(failure_came(), nth == 1 ? FIRST_FAILURE_WAIT_MS : INJECTED_WAIT_MS);
		missed = fail_any_disarm();
	}
	conn_close(&c);
	must(missed, "disarm failslab");

	end_links();
	*survived += works && !missed;
	return !missed;
}

static void test_connection(void)
{
	struct connection c;
	unsigned int reason;
	bool works;
	int mode;

	works = connect_undisturbed(&c) && links_of(&client) > 0 && links_of(&server) > 0;
	mode = mode_in(&client, c.client);
	reason = smc_fallback_reason(c.client);
	/* Before any exit: cleanup() would wait for these sockets for ever. */
	conn_close(&c);

	if (mode == SMC_DIAG_MODE_SMCD)
		ksft_exit_skip("SMC prefers its loopback device, CONFIG_DIBS_LO\n");
	if (!works)
		ksft_exit_fail_msg("no SMC-R connection over rxe, fallback reason %#x\n", reason);

	end_links();
	ksft_test_result(health_ok(&health), "SMC-R carries data\n");
}

/* Returns the number of failures injected, or -1 if the site was skipped. */
static int test_site(const struct site *site)
{
	int nth, try, injected = 0, survived = 0;
	bool ok = true;

	must(health_start(&health), "read the warning count");
	must(failslab_reset(), "reset failslab");
	if (site->func && failslab_require(site->func)) {
		ksft_test_result_skip("%s: needs failslab's stack filter and %s in kallsyms\n",
				      site->name, site->func);
		return -1;
	}

	for (nth = 1; ok && (full || nth <= site->sample_max);
	     nth = full ? nth + 1 : nth * SAMPLE_FACTOR) {
		bool hit = false;

		/* Every site has a first allocation, if the connection gets there. */
		for (try = 0; !hit && try < (nth == 1 ? CONNECT_TRIES : 1); try++)
			hit = connect_failing(site, nth, &survived);

		injected += hit;
		ok = health_ok(&health);
		if (!ok)
			ksft_print_msg("the kernel warned at allocation %d\n", nth);
		if (!hit)
			break;
	}

	ksft_print_msg("%s: %d failures injected, SMC-R survived %d\n",
		       site->name, injected, survived);
	ksft_test_result(ok && injected, "failures in %s\n", site->name);
	return injected;
}

static void test_sites(void)
{
	int i, injected, after_rtr = 0;
	bool tried = false;

	for (i = 0; i < ARRAY_SIZE(sites); i++) {
		injected = test_site(&sites[i]);
		if (injected >= 0 && sites[i].after_rtr) {
			after_rtr += injected;
			tried = true;
		}
	}
	must(failslab_reset(), "reset failslab");

	if (!tried) {
		ksft_test_result_skip("failures after RTR: no site could be selected\n");
		return;
	}
	ksft_print_msg("%d failures are known to have come after RTR\n", after_rtr);
	ksft_test_result(after_rtr, "failures after RTR\n");
}

static void *delete_devices(void *deleted)
{
	*(bool *)deleted = !testbed_del_dev(&server.tb) && !testbed_del_dev(&client.tb);
	return NULL;
}

/* The deletion ends the connection, and then waits for its sockets to be closed. */
static void test_removal(void)
{
	bool connected, ended, deleted;
	struct connection c;
	pthread_t thread;

	must(health_start(&health), "read the warning count");
	connected = connect_undisturbed(&c);
	must(-pthread_create(&thread, NULL, delete_devices, &deleted), "start a thread");
	ended = wait_for(!pass_byte(c.client, c.server, INJECTED_WAIT_MS), WAIT_MS);
	conn_close(&c);
	pthread_join(thread, NULL);
	ksft_test_result(connected && ended && deleted && health_ok(&health),
			 "devices deleted while connected\n");
}

/* The veth pair goes with the namespaces. */
static void cleanup(void)
{
	smc_del_ueid(UEID);
	testbed_del_dev(&server.tb);
	testbed_del_dev(&client.tb);
}

static int open_netns(void)
{
	int fd = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

	must(or_errno(fd), "open the namespace");
	return fd;
}

static void add_device(struct side *side)
{
	enter(side);
	must(testbed_add_dev(&side->tb, "rxe"), "add a device");
	side->idle_qps = nldev_count(side->tb.dev_index, "qp");
	must(side->idle_qps, "count QPs");
}

static void setup(void)
{
	env_setup();
	env_require_module("rdma_rxe");
	env_require_module("smc");
	env_require_module("smc_diag");
	env_require_failslab();
	must(health_start(&health), "read the warning count");

	atexit(cleanup);
	smc_del_ueid(UEID);
	must(smc_add_ueid(UEID), "add an enterprise id");

	client.netns = open_netns();
	must(testbed_create(&client.tb), "create the veth pair");
	must(or_errno(unshare(CLONE_NEWNET)), "make a namespace");
	server.netns = open_netns();
	enter(&client);
	must(netdev_set_netns(client.tb.peer, server.netns), "move the peer");
	enter(&server);
	must(testbed_create_peer(&server.tb, &client.tb), "set up the peer");

	add_device(&client);
	add_device(&server);
}

int main(int argc, char **argv)
{
	full = argc == 2 && !strcmp(argv[1], "--full");
	if (argc > 1 && !full) {
		fprintf(stderr, "usage: %s [--full]\n", argv[0]);
		return KSFT_FAIL;
	}

	setup();
	ksft_print_header();
	ksft_set_plan(ARRAY_SIZE(sites) + 3);
	test_connection();
	test_sites();
	test_removal();
	ksft_finished();
}
