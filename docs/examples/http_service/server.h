/* Joins libmicrohttpd to an executor. */
#ifndef SERVICE_SERVER_H
#define SERVICE_SERVER_H

#include <filch/filch.h>

/* Listens on loopback, at any free port if `port` is 0. Returns the port, or 0 after a message. */
uint16_t server_start(uint16_t port, filch_executor *executor);

/* Waits until every request that went to the executor has been answered, and closes. */
void server_stop(void);

#endif
