/*
 * One thread serves every connection and waits for no task. It suspends a request and submits its
 * task. Whichever thread settles that resumes the request, and the server's thread sends the reply.
 */
#include "server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "endpoints.h"

enum { IDLE_CLIENT_SECONDS = 10 };

struct request {
  bool was_suspended;
  filch_status refusal; /* why there is no future */
  filch_future *future;
};

static struct MHD_Daemon *http;

/* libmicrohttpd must not be stopped while a request is suspended or being resumed. */
static struct {
  pthread_mutex_t lock;
  pthread_cond_t none_left;
  unsigned count;
  bool is_stopping;
} duties = {.lock = PTHREAD_MUTEX_INITIALIZER, .none_left = PTHREAD_COND_INITIALIZER};

/* A suspended request leaves two duties: to resume it, and to answer it. */
static bool accept_duties(void) {
  pthread_mutex_lock(&duties.lock);
  bool accepts = !duties.is_stopping;
  if (accepts) duties.count += 2;
  pthread_mutex_unlock(&duties.lock);
  return accepts;
}

static void finish_duty(void) {
  pthread_mutex_lock(&duties.lock);
  if (--duties.count == 0) pthread_cond_signal(&duties.none_left);
  pthread_mutex_unlock(&duties.lock);
}

/* Takes over `body`, which is NULL if memory ran out. */
static enum MHD_Result send_body(struct MHD_Connection *connection, unsigned code, const char *type,
                                 char *body) {
  struct MHD_Response *response =
      body ? MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_COPY) : NULL;
  free(body);
  if (!response) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
  enum MHD_Result queued = MHD_queue_response(connection, code, response);
  MHD_destroy_response(response);
  return queued;
}

static enum MHD_Result send_line(struct MHD_Connection *connection, unsigned code,
                                 const char *line) {
  char *body = NULL;
  if (asprintf(&body, "%s\n", line) < 0) return MHD_NO;
  return send_body(connection, code, "text/plain", body);
}

static enum MHD_Result send_outcome(struct MHD_Connection *connection,
                                    const struct endpoint *endpoint,
                                    const struct request *request) {
  void *reply = NULL;
  filch_status status =
      request->future ? filch_future_get(request->future, 0, &reply) : request->refusal;
  if (status == FILCH_OK) return send_line(connection, MHD_HTTP_OK, reply);
  if (status == FILCH_EXPIRED && endpoint->fallback) {
    return send_line(connection, MHD_HTTP_OK, endpoint->fallback);
  }
  if (status != FILCH_TASK_FAILED) {
    return send_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, filch_status_text(status));
  }
  int error = filch_future_error(request->future);
  unsigned code = error == EINVAL      ? MHD_HTTP_BAD_REQUEST
                  : error == ECANCELED ? MHD_HTTP_SERVICE_UNAVAILABLE
                                       : MHD_HTTP_INTERNAL_SERVER_ERROR;
  return send_line(connection, code, strerror(error));
}

static void resume(void *connection, filch_outcome outcome) {
  (void)outcome; /* the server's thread reads it from the future */
  MHD_resume_connection(connection);
  finish_duty();
}

/* After a timeout the task may outlive its request, so it owns a copy of its argument. */
static filch_status submit(filch_executor *executor, struct MHD_Connection *connection,
                           const struct endpoint *endpoint, filch_future **future) {
  const char *n = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "n");
  filch_callable task = {
      .fn = endpoint->task, .arg = strdup(n ? n : ""), .cleanup = free, .destroy_result = free};
  if (!task.arg) return FILCH_NO_MEMORY;

  filch_watch watch = FILCH_WATCH_INIT;
  watch.timeout_ns = endpoint->timeout_ns;
  watch.user = connection;
  watch.on_completion = resume;
  filch_status status = filch_submit_watched(executor, &task, &watch, future);
  if (status) free(task.arg); /* a refused task's argument is still ours */
  return status;
}

static enum MHD_Result hand_over(filch_executor *executor, struct MHD_Connection *connection,
                                 const struct endpoint *endpoint, struct request *request) {
  if (!accept_duties()) return send_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping");
  MHD_suspend_connection(connection); /* first, because the task may be done at once */
  request->was_suspended = true;
  request->refusal = submit(executor, connection, endpoint, &request->future);
  if (request->refusal) resume(connection, (filch_outcome){.status = request->refusal});
  return MHD_YES;
}

/* Called for a request's headers, for each part of its body, at its end, and after a resume. */
static enum MHD_Result on_request(void *executor, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *unread, void **state) {
  (void)method, (void)version, (void)body;
  struct request *request = *state;
  if (!request) {
    *state = calloc(1, sizeof *request);
    return *state ? MHD_YES : MHD_NO;
  }
  if (*unread > 0) {
    *unread = 0; /* no endpoint takes a body */
    return MHD_YES;
  }

  /* These two are answered here, so that they work while the pool is full. */
  if (strcmp(path, "/metrics") == 0) {
    char *text = NULL;
    filch_metrics_prometheus(&text);
    return send_body(connection, MHD_HTTP_OK, "text/plain; version=0.0.4", text);
  }
  if (strcmp(path, "/release") == 0) {
    gate_release();
    return send_line(connection, MHD_HTTP_OK, "the gate is open");
  }

  const struct endpoint *endpoint = endpoint_at(path);
  if (!endpoint) return send_line(connection, MHD_HTTP_NOT_FOUND, "no such endpoint");
  if (request->was_suspended) return send_outcome(connection, endpoint, request);
  return hand_over(executor, connection, endpoint, request);
}

/* Also for a client that hung up, but never while its request is suspended. */
static void on_request_end(void *unused, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason) {
  (void)unused, (void)connection, (void)reason;
  struct request *request = *state;
  if (!request) return;
  filch_future_release(request->future);
  if (request->was_suspended) finish_duty();
  free(request);
}

uint16_t server_start(uint16_t port, filch_executor *executor) {
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct MHD_OptionItem options[] = {
      {MHD_OPTION_SOCK_ADDR, 0, &address},
      {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_CLIENT_SECONDS, NULL},
      {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, NULL},
      {MHD_OPTION_END, 0, NULL},
  };
  unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;
  http = MHD_start_daemon(flags, port, NULL, NULL, on_request, executor, MHD_OPTION_ARRAY, options,
                          MHD_OPTION_END);
  return http ? MHD_get_daemon_info(http, MHD_DAEMON_INFO_BIND_PORT)->port : 0;
}

void server_stop(void) {
  pthread_mutex_lock(&duties.lock);
  duties.is_stopping = true;
  while (duties.count > 0) pthread_cond_wait(&duties.none_left, &duties.lock);
  pthread_mutex_unlock(&duties.lock);
  MHD_stop_daemon(http);
}
