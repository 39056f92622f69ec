// SPDX-License-Identifier: GPL-2.0
/*
 * The search for a GID's owners, compiled again with its locks timed. Writing
 * an ifindex to owners_cost/run in debugfs fills the other files. Under QEMU's
 * -icount the TSC counts instructions.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <rdma/rdma_cm.h>
#include <asm/tsc.h>

#include "core/core_priv.h"

struct hold {
	u64 since, total, count;
};

static struct hold object_lock, entry_lock;

static void taken(struct hold *hold)
{
	hold->count++;
	hold->since = rdtsc();
}

static void given_up(struct hold *hold)
{
	hold->total += rdtsc() - hold->since;
}

#undef xa_lock
#undef xa_unlock
#undef read_lock_irq
#undef read_unlock_irq
#define xa_lock(xa)		({ spin_lock(&(xa)->xa_lock); taken(&object_lock); })
#define xa_unlock(xa)		({ given_up(&object_lock); spin_unlock(&(xa)->xa_lock); })
#define read_lock_irq(lock)	({ _raw_read_lock_irq(lock); taken(&entry_lock); })
#define read_unlock_irq(lock)	({ given_up(&entry_lock); _raw_read_unlock_irq(lock); })

#include "core/gid_owners.c"
#include "core/gid_owners_log.c"
#include "core/gid_owners_summary.c"

/* Not exported, and not reached. */
void ib_enum_all_roce_netdevs(roce_netdev_filter filter, void *filter_cookie,
			      roce_netdev_callback cb, void *cookie)
{
}

static u64 walk, owners, per_object, per_entry, per_add;

/* All QPs are on one entry, and the others are passed over at once. */
static int time_search(struct ib_gid_table *table)
{
	struct gid_summary *summary = gid_summary_alloc();
	struct gid_entry_id id;
	int i;

	if (!summary)
		return -ENOMEM;

	object_lock = (struct hold) {};
	entry_lock = (struct hold) {};
	walk = rdtsc();
	for (i = 0; table->data_vec[i]; i++) {
		id = gid_entry_id(table->data_vec[i]);
		gid_search_owners(&id, gid_summary_add, summary);
	}
	walk = rdtsc() - walk;
	owners = summary->nr_owners;
	gid_summary_free(summary);

	per_object = object_lock.total / object_lock.count;
	per_entry = entry_lock.total / entry_lock.count;
	return 0;
}

/* At its worst: for the last slot, the table is read twice. */
static void time_add(struct ib_gid_table *table)
{
	struct ib_gid_attr last = { .index = table->sz - 1 };

	mutex_lock(&table->lock);
	per_add = rdtsc();
	gid_log_added(table, &last);
	per_add = rdtsc() - per_add;
	mutex_unlock(&table->lock);
}

static int run_set(void *unused, u64 ifindex)
{
	struct net_device *ndev = __dev_get_by_index(current->nsproxy->net_ns, ifindex);
	struct ib_device *device;
	int ret;

	device = ndev ? ib_device_get_by_netdev(ndev, RDMA_DRIVER_UNKNOWN) : NULL;
	if (!device)
		return -ENODEV;

	time_add(rdma_gid_table(device, 1));
	ret = time_search(rdma_gid_table(device, 1));
	ib_device_put(device);
	return ret;
}
DEFINE_DEBUGFS_ATTRIBUTE(run_fops, NULL, run_set, "%llu\n");

static int __init owners_cost_init(void)
{
	struct dentry *dir = debugfs_create_dir(KBUILD_MODNAME, NULL);

	debugfs_create_file_unsafe("run", 0200, dir, NULL, &run_fops);
	debugfs_create_u64("walk", 0400, dir, &walk);
	debugfs_create_u64("owners", 0400, dir, &owners);
	debugfs_create_u64("per_object", 0400, dir, &per_object);
	debugfs_create_u64("per_entry", 0400, dir, &per_entry);
	debugfs_create_u64("per_add", 0400, dir, &per_add);
	return 0;
}
module_init(owners_cost_init);

MODULE_DESCRIPTION("Benchmark of the search for GID owners");
MODULE_LICENSE("GPL");
