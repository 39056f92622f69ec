// SPDX-License-Identifier: GPL-2.0
/*
 * Goes to the background, and prints a line for each RDMA device that is
 * registered from then on, however soon it is deleted again.
 */
#include <err.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define KERNEL_UEVENTS 1

int main(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	int sock = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_KOBJECT_UEVENT);
	int queue_bytes = 64 << 20;
	char event[4096];

	if (sock < 0 ||
	    setsockopt(sock, SOL_SOCKET, SO_RCVBUFFORCE, &queue_bytes, sizeof(queue_bytes)) ||
	    bind(sock, (struct sockaddr *)&address, sizeof(address)) || daemon(1, 1))
		err(1, "cannot listen for uevents");

	for (;;) {
		ssize_t length = recv(sock, event, sizeof(event) - 1, 0);

		if (length <= 0)
			continue;
		/* The first string of an event is ACTION@PATH. */
		event[length] = '\0';
		if (!strncmp(event, "add@", strlen("add@")) && strstr(event, "/infiniband/"))
			dprintf(STDOUT_FILENO, "%s\n", event);
	}
}
