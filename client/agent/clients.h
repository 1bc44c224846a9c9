/* The server's connections, and the time that each has left. libmicrohttpd only ends those that are silent, and a byte
 * now and then would keep one for ever. For any thread. */
#pragma once

#include <stdint.h>

struct client;

struct client *clients_add(int socket, int seconds);
/* From now on; 0 is no limit. */
void client_allow(struct client *client, int seconds);
/* Before its socket is closed. */
void clients_remove(struct client *client);
void clients_end_overdue(void);
