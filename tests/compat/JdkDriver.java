import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.AbstractOwnableSynchronizer;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Runs one script on the JDK's ThreadPoolExecutor. */
final class JdkDriver {
  private static final long HANG_SECONDS = 20;

  private final List<Step> trace = new ArrayList<>();
  private final List<HeldTask> tasks = new ArrayList<>();
  private final SortedMap<Integer, HeldTask.Handle> futures = new TreeMap<>();
  private final List<Thread> workers = new CopyOnWriteArrayList<>();
  private ThreadPoolExecutor pool;
  private RejectedExecutionHandler policy;
  private int rejected;

  static List<Step> run(List<String> script) throws InterruptedException, TimeoutException {
    JdkDriver driver = new JdkDriver();
    for (String command : script) driver.step(command);
    return driver.trace;
  }

  private void step(String command) throws InterruptedException, TimeoutException {
    String result = perform(command.split(" "));
    pollUntil(this::isAtRest);
    trace.add(new Step(command, result, observe()));
  }

  private String perform(String[] words) throws InterruptedException, TimeoutException {
    return switch (words[0]) {
      case "create" -> create(words);
      case "execute", "submit", "submit-failing" -> offer(words[0], Integer.parseInt(words[1]));
      case "release" -> release(Integer.parseInt(words[1]));
      case "cancel" -> cancel(Integer.parseInt(words[1]), false);
      case "cancel-interrupting" -> cancel(Integer.parseInt(words[1]), true);
      case "prestart" -> prestart(Integer.parseInt(words[1]));
      case "resize" -> resize(Integer.parseInt(words[1]), Integer.parseInt(words[2]));
      case "policy" -> ok(() -> policy = policyNamed(words[1]));
      case "keep-alive" -> ok(() -> pool.setKeepAliveTime(Long.parseLong(words[1]), SECONDS));
      case "shutdown" -> ok(pool::shutdown);
      case "shutdown-now" -> shutdownNow();
      case "finish" -> finish();
      default -> throw new IllegalArgumentException("unknown command " + words[0]);
    };
  }

  private static String ok(Runnable action) {
    action.run();
    return "ok";
  }

  private String create(String[] words) {
    policy = policyNamed(words[4]);
    pool =
        new ThreadPoolExecutor(
            Integer.parseInt(words[1]),
            Integer.parseInt(words[2]),
            Long.parseLong(words[5]),
            SECONDS,
            queueOf(words[3]),
            this::newWorker,
            this::reject) {
          @Override
          @SuppressWarnings("unchecked")
          protected <T> RunnableFuture<T> newTaskFor(Callable<T> task) {
            return (RunnableFuture<T>) new HeldTask.Handle((HeldTask) task);
          }
        };
    return "ok";
  }

  private static BlockingQueue<Runnable> queueOf(String capacity) {
    return switch (capacity) {
      case "0" -> new SynchronousQueue<>();
      case "unbounded" -> new LinkedBlockingQueue<>();
      default -> new ArrayBlockingQueue<>(Integer.parseInt(capacity));
    };
  }

  private static RejectedExecutionHandler policyNamed(String name) {
    return switch (name) {
      case "abort" -> new ThreadPoolExecutor.AbortPolicy();
      case "caller-runs" -> new ThreadPoolExecutor.CallerRunsPolicy();
      case "discard" -> new ThreadPoolExecutor.DiscardPolicy();
      case "discard-oldest" -> new ThreadPoolExecutor.DiscardOldestPolicy();
      default -> throw new IllegalArgumentException("unknown policy " + name);
    };
  }

  private Thread newWorker(Runnable loop) {
    Thread worker = new Thread(loop);
    worker.setDaemon(true);
    workers.add(worker);
    return worker;
  }

  private void reject(Runnable task, ThreadPoolExecutor from) {
    rejected++;
    Differences.reject(policy, task, from);
  }

  private String offer(String verb, int id) throws TimeoutException {
    HeldTask task = new HeldTask(id, verb.equals("submit-failing"));
    tasks.add(task);
    int rejectedBefore = rejected;
    try {
      if (verb.equals("execute")) {
        pool.execute(task);
      } else {
        futures.put(id, (HeldTask.Handle) pool.submit((Callable<Integer>) task));
      }
    } catch (RejectedExecutionException refusal) {
      return pool.isShutdown() ? "shut-down" : "rejected";
    }
    // Until a worker wakes, nothing else shows that it has been handed a task.
    if (pool.getQueue() instanceof SynchronousQueue && rejected == rejectedBefore) {
      pollUntil(() -> task.heldThread() != null);
    }
    return task.ranOnSubmitter() ? "ran-on-caller" : "ok";
  }

  private String release(int choice) throws InterruptedException {
    List<HeldTask> running = running();
    if (running.isEmpty()) return "none";
    HeldTask task = running.get(choice % running.size());
    return "task " + task.id + (task.release() ? " interrupted" : "");
  }

  private String cancel(int id, boolean interrupt) {
    Future<?> future = futures.get(id);
    if (future == null) return "none";
    return Differences.cancelFreesTheSlotAtOnce(future, interrupt, pool) ? "ok" : "too-late";
  }

  private String prestart(int count) {
    int started = 0;
    while (started < count && pool.prestartCoreThread()) started++;
    return Integer.toString(started);
  }

  private String resize(int core, int max) {
    try {
      Differences.resizeIsAllOrNothing(core, max, pool);
      return "ok";
    } catch (IllegalArgumentException refusal) {
      return "invalid";
    }
  }

  private String shutdownNow() {
    List<Integer> ids = new ArrayList<>();
    for (Runnable entry : Differences.shutdownNow(pool)) {
      ids.add(entry instanceof HeldTask.Handle future ? future.task.id : ((HeldTask) entry).id);
    }
    return ids + " ok";
  }

  private String finish() throws InterruptedException, TimeoutException {
    while (!running().isEmpty()) step("release 0");
    return pool.awaitTermination(HANG_SECONDS, SECONDS) ? "ok" : "timed-out";
  }

  private List<HeldTask> running() {
    return tasks.stream().filter(task -> task.heldThread() != null).toList();
  }

  /** Each worker is held by a task, has exited, or is parked on an empty queue. */
  private boolean isAtRest() {
    // Read first: a worker that empties the queue later could still have looked parked.
    boolean mayIdle = pool.getQueue().isEmpty() && !pool.isShutdown();
    List<Thread> held = running().stream().map(HeldTask::heldThread).toList();
    for (Thread worker : workers) {
      if (held.contains(worker) || worker.getState() == Thread.State.TERMINATED) continue;
      if (!mayIdle || !isParkedOnQueue(worker)) return false;
    }
    return true;
  }

  /** The pool wakes idle workers by interrupts. Once the flag is clear, a park is a new one. */
  private static boolean isParkedOnQueue(Thread worker) {
    if (worker.isInterrupted()) return false;
    Thread.State state = worker.getState();
    if (state != Thread.State.WAITING && state != Thread.State.TIMED_WAITING) return false;
    Object blocker = LockSupport.getBlocker(worker);
    boolean onLockOrSemaphore = blocker instanceof AbstractOwnableSynchronizer;
    return blocker != null && !onLockOrSemaphore;
  }

  private static void pollUntil(BooleanSupplier condition) throws TimeoutException {
    long began = System.nanoTime();
    while (!condition.getAsBoolean()) {
      long waited = System.nanoTime() - began;
      if (waited > SECONDS.toNanos(HANG_SECONDS)) {
        throw new TimeoutException("the JDK's executor never came to rest");
      }
      // Thread.yield would cost a whole time slice on a loaded machine.
      LockSupport.parkNanos(1 + waited / 16);
    }
  }

  private Step.State observe() throws InterruptedException {
    SortedMap<Integer, String> outcomes = new TreeMap<>();
    for (HeldTask.Handle future : futures.values()) outcomes.put(future.task.id, future.outcome());
    return new Step.State(
        pool.isTerminated() ? "terminated" : pool.isShutdown() ? "terminating" : "open",
        running().stream().map(task -> task.id).toList(),
        tasks.stream().mapToInt(HeldTask::starts).sum(),
        pool.getPoolSize(),
        pool.getActiveCount(),
        pool.getLargestPoolSize(),
        pool.getQueue().size(),
        pool.getTaskCount(),
        pool.getCompletedTaskCount(),
        rejected,
        outcomes);
  }
}
