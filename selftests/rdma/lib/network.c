// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "env.h"
#include "kselftest.h"
#include "netdev.h"
#include "network.h"
#include "nldev.h"
#include "testbed.h"

/* Addresses from this one on belong to the VLAN. Odd ones are IPv6. */
#define FIRST_VLAN_ADDR	4
#define VLAN_ID		7
#define NETNS_PATH	"/proc/thread-self/ns/net"

static struct {
	const char *driver;
	struct testbed tb;
	char vlan[IF_NAMESIZE];
	char ips[NR_ADDRS][INET6_ADDRSTRLEN];
	atomic_bool vlan_moved;
} devs[NR_DEVS] = { [SIW] = { "siw" }, [RXE] = { "rxe" } };

/* The lock keeps @other_ns from being closed while a thread is about to use it. */
static pthread_rwlock_t ns_lock = PTHREAD_RWLOCK_INITIALIZER;
static int own_ns = -1, other_ns = -1;
static __thread bool in_other_ns;

static pthread_mutex_t indexes_lock = PTHREAD_MUTEX_INITIALIZER;
static int indexes[8];
/* Raised after the index is stored, for network_check(). */
static atomic_int nr_indexes;

static bool on_vlan(struct endpoint ep)
{
	return ep.addr >= FIRST_VLAN_ADDR;
}

static const char *netdev(struct endpoint ep)
{
	return on_vlan(ep) ? devs[ep.dev].vlan : devs[ep.dev].tb.netdev;
}

const char *endpoint_dev(struct endpoint ep)
{
	return devs[ep.dev].tb.dev;
}

const char *endpoint_ip(struct endpoint ep)
{
	return devs[ep.dev].ips[ep.addr];
}

void endpoint_enter(struct endpoint ep)
{
	if (!on_vlan(ep) || !devs[ep.dev].vlan_moved)
		return;

	pthread_rwlock_rdlock(&ns_lock);
	in_other_ns = !setns(other_ns, CLONE_NEWNET);
	pthread_rwlock_unlock(&ns_lock);
}

void endpoint_leave(void)
{
	if (in_other_ns && setns(own_ns, CLONE_NEWNET))
		must(-errno, "switch namespace");
	in_other_ns = false;
}

static int add_addr(struct endpoint ep)
{
	return netdev_add_addr(netdev(ep), endpoint_ip(ep));
}

static int del_addr(struct endpoint ep)
{
	return netdev_del_addr(netdev(ep), endpoint_ip(ep));
}

/* Bring up the netdev of @ep with all its addresses. */
static int bring_up(struct endpoint ep)
{
	int end = on_vlan(ep) ? NR_ADDRS : FIRST_VLAN_ADDR;
	int ret = netdev_set_up(netdev(ep), true);

	for (ep.addr = on_vlan(ep) ? FIRST_VLAN_ADDR : 0; !ret && ep.addr < end; ep.addr++) {
		ret = add_addr(ep);
		if (ret == -EEXIST)
			ret = 0;
	}
	return ret;
}

static int set_mac(struct endpoint ep)
{
	static atomic_uint macs;

	return netdev_set_mac(netdev(ep), ++macs);
}

static int flap(struct endpoint ep)
{
	return netdev_set_up(netdev(ep), false) ?: bring_up(ep);
}

static int add_vlan(struct endpoint ep)
{
	int ret;

	endpoint_leave();
	ret = netdev_add_vlan(netdev(ep), devs[ep.dev].tb.netdev, VLAN_ID);
	if (ret)
		return ret;

	devs[ep.dev].vlan_moved = false;
	return bring_up(ep);
}

static int del_netdev(struct endpoint ep)
{
	return netdev_del(netdev(ep));
}

static int move_netdev(struct endpoint ep)
{
	int ret;

	pthread_rwlock_rdlock(&ns_lock);
	ret = netdev_set_netns(netdev(ep), in_other_ns ? own_ns : other_ns);
	pthread_rwlock_unlock(&ns_lock);
	if (ret || !on_vlan(ep))
		return ret;

	/* A VLAN's GIDs stay in the table of its parent, wherever it goes. */
	devs[ep.dev].vlan_moved = !in_other_ns;
	endpoint_leave();
	endpoint_enter(ep);
	return bring_up(ep);
}

/* The namespace goes once the last cm_id in it has, and takes its netdevs along. */
static int del_netns(struct endpoint ep)
{
	int ret;

	pthread_rwlock_wrlock(&ns_lock);
	ret = close(other_ns) ? -errno : 0;
	other_ns = -1;
	pthread_rwlock_unlock(&ns_lock);
	return ret;
}

static int add_link(struct endpoint ep)
{
	const char *dev = endpoint_dev(ep);
	int ret = -EBUSY;

	if (pthread_mutex_trylock(&indexes_lock))
		return ret;
	if (nr_indexes < ARRAY_SIZE(indexes) && nldev_index(dev) == -ENODEV)
		ret = nldev_add(dev, devs[ep.dev].driver, netdev(ep)) ?: nldev_index(dev);
	if (ret >= 0) {
		indexes[nr_indexes] = ret;
		nr_indexes++;
	}
	pthread_mutex_unlock(&indexes_lock);
	return ret < 0 ? ret : 0;
}

static int del_link(struct endpoint ep)
{
	return nldev_del(endpoint_dev(ep));
}

/* Adding outweighs deleting, so that most sessions find their address. */
static const struct change {
	int (*apply)(struct endpoint ep);
	int weight;
	/* Those on the PARENT come last, and only with KEEP_NOTHING. */
	enum { ADDRESS, NETDEV, VLAN, PARENT } target;
	bool removes_device;
} changes[] = {
	{ add_addr, 20, ADDRESS }, { del_addr, 6, ADDRESS },
	{ set_mac, 6, NETDEV }, { flap, 2, NETDEV },
	{ add_vlan, 6, VLAN }, { del_netdev, 1, VLAN }, { move_netdev, 2, VLAN },
	{ del_netns, 4, PARENT }, { add_link, 4, PARENT }, { del_link, 6, PARENT, true },
	{ del_netdev, 2, PARENT, true }, { move_netdev, 2, PARENT, true },
};

int network_change(struct endpoint ep, enum change_limit limit, unsigned int random,
		   void (*close_all)(void *arg), void *arg)
{
	const struct change *change;
	int ret, total = 0;

	for (change = changes; change < changes + ARRAY_SIZE(changes); change++)
		if (change->target != PARENT || limit == KEEP_NOTHING)
			total += change->weight;
	for (random %= total, change = changes; random >= change->weight; change++)
		random -= change->weight;

	if (change->target == PARENT)
		ep.addr = 0;
	else if (change->target == VLAN || (change->target == NETDEV && limit == KEEP_STABLE_ADDRS))
		ep.addr = FIRST_VLAN_ADDR;
	else if (ep.addr < NR_STABLE_ADDRS && limit == KEEP_STABLE_ADDRS)
		ep.addr += NR_STABLE_ADDRS;
	if (change->removes_device)
		close_all(arg);

	endpoint_enter(ep);
	ret = change->apply(ep);
	endpoint_leave();
	return ret;
}

static int create_dev(int dev)
{
	struct endpoint parent = { dev, 0 }, vlan = { dev, FIRST_VLAN_ADDR };
	int i, ret = testbed_create(&devs[dev].tb);
	static unsigned short created;

	snprintf(devs[dev].vlan, IF_NAMESIZE, "vlan%u", created++);
	strcpy(devs[dev].ips[0], devs[dev].tb.ip4);
	strcpy(devs[dev].ips[1], devs[dev].tb.ip6);
	for (i = NR_STABLE_ADDRS; i < NR_ADDRS; i++)
		sprintf(devs[dev].ips[i], i % 2 ? "2001:db8:ffff:%d::1" : "198.19.%d.1",
			dev * NR_ADDRS + i);
	return ret ?: bring_up(parent) ?: add_vlan(vlan) ?: add_link(parent);
}

int network_create(void)
{
	int ret;

	if (own_ns < 0)
		own_ns = open(NETNS_PATH, O_RDONLY | O_CLOEXEC);
	if (own_ns < 0)
		return -errno;

	in_other_ns = true;
	ret = env_new_netns();
	if (!ret) {
		other_ns = open(NETNS_PATH, O_RDONLY | O_CLOEXEC);
		ret = other_ns < 0 ? -errno : netdev_set_up("lo", true);
	}
	endpoint_leave();

	nr_indexes = 0;
	return ret ?: create_dev(SIW) ?: create_dev(RXE);
}

void network_destroy(void)
{
	testbed_destroy(&devs[SIW].tb);
	testbed_destroy(&devs[RXE].tb);
	del_netns((struct endpoint){});
}

bool network_check(bool (*check)(int dev_index))
{
	int i;

	for (i = 0; i < nr_indexes; i++)
		if (!check(indexes[i]))
			return false;
	return true;
}
