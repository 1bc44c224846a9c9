#include "client/agent/clients.h"

#include "base/clock.h"
#include "base/memory.h"

#include <pthread.h>
#include <sys/queue.h>
#include <sys/socket.h>

struct client {
	LIST_ENTRY(client) link;
	int socket;
	_Atomic uint64_t deadline_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, client) clients;

struct client *clients_add(int socket, int seconds)
{
	struct client *client = NEW(struct client);

	client->socket = socket;
	client_allow(client, seconds);
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&clients, client, link);
	pthread_mutex_unlock(&lock);
	return client;
}

void client_allow(struct client *client, int seconds)
{
	client->deadline_ns = seconds ? clock_now_ns() + seconds * NS_PER_SECOND : UINT64_MAX;
}

void clients_remove(struct client *client)
{
	pthread_mutex_lock(&lock);
	LIST_REMOVE(client, link);
	pthread_mutex_unlock(&lock);
	free(client);
}

void clients_end_overdue(void)
{
	uint64_t now_ns = clock_now_ns();

	pthread_mutex_lock(&lock);
	for (struct client *client = LIST_FIRST(&clients); client; client = LIST_NEXT(client, link))
		if (client->deadline_ns < now_ns)
			shutdown(client->socket, SHUT_RDWR);
	pthread_mutex_unlock(&lock);
}
