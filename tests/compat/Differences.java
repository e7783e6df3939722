import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Every deliberate difference from Java that a script can meet, each applied on top of the JDK's
 * own behaviour. Nothing else adjusts the JDK's trace.
 */
final class Differences {
  private Differences() {}

  /** Applies one of the JDK's four policies. */
  static void reject(RejectedExecutionHandler policy, Runnable task, ThreadPoolExecutor pool) {
    callerRunsRefusesAfterShutdown(policy, pool);
    RejectedExecutionHandler applied = discardOldestDropsTheNewTaskOnHandOff(policy, pool);
    Runnable oldest = pool.getQueue().peek();
    applied.rejectedExecution(task, pool);
    if (applied instanceof ThreadPoolExecutor.CallerRunsPolicy) return;

    boolean displaced = oldest != null && !pool.getQueue().contains(oldest);
    droppedFutureSettles(displaced ? oldest : task, "discarded");
  }

  static List<Runnable> shutdownNow(ThreadPoolExecutor pool) {
    List<Runnable> unstarted = pool.shutdownNow();
    unstarted.forEach(task -> droppedFutureSettles(task, "shut-down"));
    return unstarted;
  }

  /** Java leaves a cancelled task in its slot until {@code purge}. */
  static boolean cancelFreesTheSlotAtOnce(
      Future<?> future, boolean interrupt, ThreadPoolExecutor pool) {
    boolean cancelled = future.cancel(interrupt);
    pool.purge();
    return cancelled;
  }

  /** Java has two setters, which must be called in the right order and can fail half-way. */
  static void resizeIsAllOrNothing(int core, int max, ThreadPoolExecutor pool) {
    // The JDK's constructor judges the pair. It starts no thread.
    new ThreadPoolExecutor(core, max, 0, TimeUnit.SECONDS, new SynchronousQueue<>()).shutdown();
    if (core > pool.getMaximumPoolSize()) pool.setMaximumPoolSize(max);
    pool.setCorePoolSize(core);
    pool.setMaximumPoolSize(max);
  }

  /** Java drops the task without a word. */
  private static void callerRunsRefusesAfterShutdown(
      RejectedExecutionHandler policy, ThreadPoolExecutor pool) {
    if (policy instanceof ThreadPoolExecutor.CallerRunsPolicy && pool.isShutdown()) {
      throw new RejectedExecutionException();
    }
  }

  /** Java finds no oldest task to drop, and retries until its stack overflows. */
  private static RejectedExecutionHandler discardOldestDropsTheNewTaskOnHandOff(
      RejectedExecutionHandler policy, ThreadPoolExecutor pool) {
    boolean overflows =
        policy instanceof ThreadPoolExecutor.DiscardOldestPolicy
            && pool.getQueue() instanceof SynchronousQueue
            && !pool.isShutdown();
    return overflows ? new ThreadPoolExecutor.DiscardPolicy() : policy;
  }

  /** Java leaves it pending for ever. */
  private static void droppedFutureSettles(Runnable dropped, String reason) {
    if (dropped instanceof HeldTask.Handle future) future.fail(reason);
  }
}
