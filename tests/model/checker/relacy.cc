#include "tests/model/checker/relacy.h"

#include <utility>

// Not relacy.hpp, which also redefines `new`, `malloc` and the pthread names.
#include <relacy/atomic.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/var.hpp>
// These need the ones above.
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>

struct relacy_atomic {
  rl::atomic_data_impl<MODEL_THREADS> stores;
  uint64_t values[rl::atomic_history_size];
  uint64_t fences_before[rl::atomic_history_size];
};

namespace {

using fibre_info = rl::thread_info<MODEL_THREADS>;

const relacy_driver *driver;
fibre_info *fibres[MODEL_THREADS];
int next_fibre;

relacy_atomic atomics[2048];
size_t atomics_made;

rl::thread_info_base &running() { return *rl::ctx().threadx_; }

// Relacy does not order seq_cst fences against seq_cst loads and stores, as C11 does. So they are
// numbered here, and the load under way is kept from passing over a store that it must see.
uint64_t fences, latest_fence[MODEL_THREADS];

struct {
  const relacy_atomic *atomic;
  unsigned index;
  bool is_seq_cst;
} load;

bool may_pass_over_store() {
  size_t index = load.index-- % rl::atomic_history_size;
  const auto &store = load.atomic->stores.history_[index];
  if (store.seq_cst_ && load.atomic->fences_before[index] < latest_fence[running().index_]) {
    return false;
  }
  return !load.is_seq_cst ||
         rl::ctx().seq_cst_fence_order_[store.thread_id_] < store.acq_rel_timestamp_;
}

void record(relacy_atomic *atomic, unsigned index, uint64_t value) {
  atomic->values[index] = value;
  atomic->fences_before[index] = fences;
}

// Takes the place of Relacy's schedulers, and leaves every choice to the driver.
struct driven_scheduler {
  struct shared_context_t {};
  driven_scheduler(rl::test_params &, shared_context_t &, rl::thread_id_t) {}

  static rl::thread_id_t iteration_begin(rl::iteration_t) {
    atomics_made = 0;
    return 0;
  }
  static bool iteration_end() { return !driver->goes_on(); }
  static rl::thread_id_t schedule(rl::unpark_reason &, unsigned) { return next_fibre; }
  static unsigned rand(unsigned, rl::sched_type) {
    return may_pass_over_store() && driver->reads_older();
  }
  static rl::thread_finish_result thread_finished() { return rl::thread_finish_result_last; }

  // Relacy's own threads, blocking and replay are not used.
  static rl::iteration_t iteration_count() { return 1; }
  static bool park_current_thread(bool, bool) { abort(); }
  static void unpark_thread(rl::thread_id_t, bool) { abort(); }
  static rl::thread_id_t create_thread() { abort(); }
  static void get_state(std::ostream &) { abort(); }
  static void set_state(std::istream &) { abort(); }
};

struct driven_suite : rl::test_suite<driven_suite, MODEL_THREADS> {
  static void thread(int index) {
    // A lap of all the fibres, since Relacy shows only the state of the one that runs.
    if (!fibres[index]) {
      fibres[index] = static_cast<fibre_info *>(&running());
      relacy_switch_to((index + 1) % MODEL_THREADS);
    }
    driver->fibre(index);
  }
};

size_t newest_index(const relacy_atomic *atomic) {
  return atomic->stores.current_index_ % rl::atomic_history_size;
}

}  // namespace

void relacy_run(const relacy_driver *given) {
  driver = given;
  for (fibre_info *&fibre : fibres) fibre = nullptr;
  std::ostream silence(nullptr);
  rl::test_params params;
  params.output_stream = params.progress_stream = &silence;
  params.execution_depth_limit = UINT32_MAX;
  rl::run_test<driven_suite, driven_scheduler>(params, silence, false);
}

void relacy_switch_to(int fibre) {
  next_fibre = fibre;
  rl::ctx().sched();
}

size_t *relacy_clock(int fibre) { return fibres[fibre]->acq_rel_order_; }

relacy_atomic *relacy_make_atomic(uint64_t initial) {
  if (atomics_made == std::size(atomics)) return nullptr;
  relacy_atomic *atomic = &atomics[atomics_made++];
  atomic->stores.current_index_ = 0;
  for (auto &store : atomic->stores.history_) store.busy_ = false;
  unsigned index = running().atomic_init(&atomic->stores);
  // Relacy leaves these unset, and then reads them.
  for (auto &seen : atomic->stores.history_[index].first_seen_order_) seen = SIZE_MAX;
  record(atomic, index, initial);
  return atomic;
}

uint64_t relacy_newest(const relacy_atomic *atomic) { return atomic->values[newest_index(atomic)]; }

uint64_t relacy_load(relacy_atomic *atomic, int order) {
  load = {atomic, atomic->stores.current_index_, order == __ATOMIC_SEQ_CST};
  rl::atomic_data *stores = &atomic->stores;
  return atomic->values[order == __ATOMIC_RELAXED   ? running().atomic_load_relaxed(stores)
                        : order == __ATOMIC_SEQ_CST ? running().atomic_load_seq_cst(stores)
                                                    : running().atomic_load_acquire(stores)];
}

void relacy_load_newest(relacy_atomic *atomic, int order) {
  if (order == __ATOMIC_RELAXED) {
    running().atomic_load_relaxed_rmw(&atomic->stores);
  } else {
    running().atomic_load_acquire_rmw(&atomic->stores);
  }
}

void relacy_store(relacy_atomic *atomic, uint64_t value, int order) {
  // Relacy lets a store carry on its own thread's release sequence. C++20 dropped that rule.
  rl::thread_id_t &previous_writer = atomic->stores.history_[newest_index(atomic)].thread_id_;
  rl::thread_id_t hidden = std::exchange(previous_writer, -1);
  rl::atomic_data *stores = &atomic->stores;
  unsigned index = order == __ATOMIC_RELAXED   ? running().atomic_store_relaxed(stores)
                   : order == __ATOMIC_SEQ_CST ? running().atomic_store_seq_cst(stores)
                                               : running().atomic_store_release(stores);
  record(atomic, index, value);
  previous_writer = hidden;
}

void relacy_update(relacy_atomic *atomic, uint64_t value, int order) {
  rl::atomic_data *stores = &atomic->stores;
  bool aba = false;
  unsigned index = order == __ATOMIC_RELAXED   ? running().atomic_rmw_relaxed(stores, aba)
                   : order == __ATOMIC_ACQUIRE ? running().atomic_rmw_acquire(stores, aba)
                   : order == __ATOMIC_RELEASE ? running().atomic_rmw_release(stores, aba)
                   : order == __ATOMIC_ACQ_REL ? running().atomic_rmw_acq_rel(stores, aba)
                                               : running().atomic_rmw_seq_cst(stores, aba);
  record(atomic, index, value);
}

void relacy_fence(int order) {
  fibre_info *fibre = fibres[running().index_];
  if (order == __ATOMIC_SEQ_CST) {
    fibre->atomic_thread_fence_seq_cst(rl::ctx().seq_cst_fence_order_);
    latest_fence[fibre->index_] = ++fences;
  }
  if (order == __ATOMIC_ACQUIRE || order == __ATOMIC_ACQ_REL) fibre->atomic_thread_fence_acquire();
  if (order == __ATOMIC_RELEASE || order == __ATOMIC_ACQ_REL) fibre->atomic_thread_fence_release();
}

// rl::systemwide_fence would also order every two bystanders with each other, as membarrier does
// not promise to.
void relacy_fence_with(int fibre) {
  rl::timestamp_t between[MODEL_THREADS] = {};
  fibre_info *caller = fibres[running().index_];
  caller->atomic_thread_fence_seq_cst(between);
  fibres[fibre]->atomic_thread_fence_seq_cst(between);
  caller->atomic_thread_fence_seq_cst(between);
  latest_fence[fibre] = latest_fence[caller->index_] = ++fences;
}
