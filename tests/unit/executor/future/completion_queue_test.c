// Completion queues, and their descriptor under epoll.
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/futures.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

static filch_completion_queue *queue;

static void set_up(void) { CHECK_OK(filch_completion_queue_create(&queue)); }

static void tear_down(void) {
  filch_completion_queue_destroy(queue);
  CHECK(boxes_alive() == 0);
}

TestSuite(future_queue, .init = set_up, .fini = tear_down);

static void add_settled(long number) {
  filch_future *future = future_of_number(number);
  CHECK_OK(filch_completion_queue_add(queue, future));
  filch_future_release(future);
}

// The next future's number, or -1 if there is none.
static long poll_number(void) {
  filch_future *future = NULL;
  if (filch_completion_queue_take(queue, 0, &future) == FILCH_TIMED_OUT) return -1;
  long number = number_in(future);
  filch_future_release(future);
  return number;
}

static int descriptor_of_queue(void) {
  int descriptor = -1;
  CHECK_OK(filch_completion_queue_descriptor(queue, &descriptor));
  return descriptor;
}

static int epoll_on_queue(uint32_t trigger) {
  int poller = epoll_create1(EPOLL_CLOEXEC);
  struct epoll_event event = {.events = EPOLLIN | trigger};
  CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, descriptor_of_queue(), &event) == 0);
  return poller;
}

static bool has_event(int poller, int64_t timeout) {
  struct epoll_event event;
  return epoll_wait(poller, &event, 1, (int)(timeout / MILLISECOND)) == 1;
}

Test(future_queue, a_tag_comes_out_with_its_future_even_after_a_failure) {
  struct pending input = pending_create();
  CHECK_OK(filch_completion_queue_add_tagged(queue, input.future, &input));
  add_settled(1);
  filch_promise_release(input.promise);

  filch_future *taken = NULL;
  void *tag = &tag;
  CHECK_OK(filch_completion_queue_take_tagged(queue, 0, &taken, &tag));
  cr_assert(number_in(taken) == 1 && tag == NULL);
  filch_future_release(taken);
  CHECK_OK(filch_completion_queue_take_tagged(queue, 0, &taken, &tag));
  cr_assert(taken == input.future && tag == &input);
  filch_future_release(taken);
  cr_assert_eq(filch_completion_queue_take_tagged(queue, 0, &taken, &tag), FILCH_TIMED_OUT);
  cr_assert_null(tag);
  filch_future_release(input.future);
}

Test(future_queue, futures_come_out_as_they_settle_in_whatever_way) {
  struct pending inputs[] = {pending_create(), pending_create(), pending_create()};
  for (int i = 0; i < 3; i++) CHECK_OK(filch_completion_queue_add(queue, inputs[i].future));
  cr_assert_eq(poll_number(), -1);
  pending_complete(inputs[2], 2);
  CHECK_OK(filch_promise_fail(inputs[0].promise, 1));
  CHECK_OK(filch_future_cancel(inputs[1].future, true, NULL));
  for (int i = 2; i < 5; i++) {
    filch_future *future = NULL;
    CHECK_OK(filch_completion_queue_take(queue, 0, &future));
    cr_assert_eq(future, inputs[i % 3].future);
    filch_future_release(future);
    pending_release(inputs[i % 3]);
  }
  cr_assert_eq(poll_number(), -1);
}

static void take_one(void *unused, unsigned index) {
  (void)unused, (void)index;
  filch_future *future = NULL;
  CHECK_OK(filch_completion_queue_take(queue, HANG_TIME, &future));
  filch_future_release(future);
}

Test(future_queue, each_sleeping_taker_gets_one) {
  struct team *takers = team_start(4, take_one, NULL);
  await_asleep("team");
  for (int i = 0; i < 4; i++) add_settled(i);
  team_join(takers);
  cr_assert_eq(poll_number(), -1);
}

Test(future_queue, destroying_it_releases_what_it_holds_and_cancels_nothing) {
  struct pending pending = pending_create();
  CHECK_OK(filch_completion_queue_add(queue, pending.future));
  add_settled(1);
  int descriptor = descriptor_of_queue();
  filch_completion_queue_destroy(queue);
  queue = NULL;
  cr_assert_eq(boxes_alive(), 0);
  pending_complete(pending, 2);
  cr_assert_eq(fcntl(descriptor, F_GETFD), -1);
  pending_release(pending);
}

Test(future_queue, the_descriptor_stays_readable_until_a_take_finds_nothing) {
  add_settled(1);
  add_settled(2);
  cr_assert_eq(poll_number(), 1);
  int poller = epoll_on_queue(0);
  cr_assert(has_event(poller, 0) && has_event(poller, 0));
  add_settled(3);
  cr_assert_eq(poll_number(), 2);
  cr_assert(has_event(poller, 0));
  cr_assert_eq(poll_number(), 3);
  cr_assert_eq(poll_number(), -1);
  cr_assert_not(has_event(poller, 0));
  cr_assert_eq(fcntl(descriptor_of_queue(), F_GETFD), FD_CLOEXEC);
  close(poller);
}

Test(future_queue, a_descriptor_that_cannot_be_opened_can_be_asked_for_again) {
  add_settled(1);
  struct rlimit limit;
  CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) == 0);
  int descriptor = 0;
  filch_status status = filch_completion_queue_descriptor(queue, &descriptor);
  CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  cr_assert_eq(status, FILCH_NO_DESCRIPTOR);
  int poller = epoll_on_queue(0);
  cr_assert(has_event(poller, 0));
  close(poller);
}

#define PRODUCERS 3

static void produce(void *each, unsigned index) {
  uint64_t random = random_seed(index);
  for (unsigned i = 0; i < *(unsigned *)each; i++) {
    add_settled((long)i * PRODUCERS + index);
    spin_for(random_below(&random, 10) * MICROSECOND);
  }
}

static void check_event_loop(uint32_t trigger) {
  unsigned each = scaled(10000), total = each * PRODUCERS;
  atomic_uint *tally = tally_create(total);
  int poller = epoll_on_queue(trigger);
  struct team *producers = team_start(PRODUCERS, produce, &each);
  for (unsigned taken = 0; taken < total;) {
    CHECK(has_event(poller, HANG_TIME));
    for (long number; (number = poll_number()) >= 0; taken++) tally_mark(&tally[number]);
  }
  team_join(producers);
  tally_finish(tally, total);
  close(poller);
}

Test(future_queue, a_level_triggered_loop_misses_nothing) { check_event_loop(0); }

Test(future_queue, an_edge_triggered_loop_misses_nothing) { check_event_loop(EPOLLET); }
