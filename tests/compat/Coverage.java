import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;

/** Counts what the scripts brought about, so that agreement is known to mean something. */
final class Coverage {
  enum Outcome {
    THREAD_STARTED_FOR_TASK,
    THREAD_STARTED_THOUGH_ONE_WAS_IDLE,
    THREAD_STARTED_AHEAD_OF_QUEUE,
    IDLE_THREAD_TOOK_TASK_FROM_QUEUE,
    IDLE_THREAD_TOOK_HAND_OFF,
    QUEUED,
    ABORTED,
    RAN_ON_CALLER,
    DISCARDED,
    DISCARDED_OLDEST,
    DISCARDED_NEWEST_ON_HAND_OFF,
    ABORTED_AFTER_SHUTDOWN,
    CALLER_RUNS_AFTER_SHUTDOWN,
    DISCARDED_AFTER_SHUTDOWN,
    RELEASE_STARTED_NEXT_TASK,
    RELEASE_RETIRED_THREAD,
    RELEASE_RETIRED_THREAD_DESPITE_QUEUE,
    RELEASE_TERMINATED_EXECUTOR,
    TASK_SAW_INTERRUPT,
    TASK_FAILED,
    CANCELLED_QUEUED_TASK,
    CANCELLED_RUNNING_TASK,
    CANCELLED_AND_INTERRUPTED_RUNNING_TASK,
    CANCELLED_TOO_LATE,
    PRESTARTED_SOME,
    PRESTARTED_NONE,
    RESIZE_STARTED_THREADS,
    RESIZE_STARTED_THREADS_AFTER_SHUTDOWN,
    RESIZE_RETIRED_THREADS,
    RESIZE_REFUSED,
    KEEP_ALIVE_RETIRED_THREADS,
    SHUTDOWN_LEFT_QUEUE_TO_FINISH,
    SHUTDOWN_TERMINATED_AT_ONCE,
    SHUTDOWN_NOW_LISTED_SEVERAL,
    SHUTDOWN_NOW_AFTER_SHUTDOWN_LISTED_SOME,
  }

  private static final int MINIMUM = 10;

  private final Map<Outcome, Integer> counts = new TreeMap<>();
  private boolean handOff;
  private String policy;
  private Step.State before;
  private Step.State after;

  Coverage() {
    for (Outcome outcome : Outcome.values()) counts.put(outcome, 0);
  }

  void add(List<Step> trace) {
    for (Step step : trace) {
      before = after;
      after = step.state();
      String[] words = step.command().split(" ");
      switch (words[0]) {
        case "create" -> {
          handOff = words[3].equals("0");
          policy = words[4];
        }
        case "policy" -> policy = words[1];
        case "execute", "submit", "submit-failing" -> addOffer();
        case "release" -> addRelease(step.result());
        case "cancel", "cancel-interrupting" -> addCancel(words[0], step.result());
        case "prestart" -> count(grew() ? Outcome.PRESTARTED_SOME : Outcome.PRESTARTED_NONE, true);
        case "resize" -> addResize(step.result());
        case "keep-alive" -> count(Outcome.KEEP_ALIVE_RETIRED_THREADS, shrank());
        case "shutdown", "shutdown-now" -> addShutdown();
        default -> {}
      }
    }
  }

  void print() {
    counts.forEach((outcome, count) -> System.out.printf("%7d  %s%n", count, outcome));
  }

  List<Outcome> tooRare() {
    return counts.keySet().stream().filter(outcome -> counts.get(outcome) < MINIMUM).toList();
  }

  private void addOffer() {
    if (change(Step.State::rejected) > 0) {
      count(rejection(), true);
      return;
    }
    boolean reused = !grew() && change(Step.State::active) > 0;
    count(Outcome.THREAD_STARTED_FOR_TASK, grew());
    count(Outcome.THREAD_STARTED_THOUGH_ONE_WAS_IDLE, grew() && before.threads() > before.active());
    count(Outcome.THREAD_STARTED_AHEAD_OF_QUEUE, grew() && before.queued() > 0);
    count(Outcome.IDLE_THREAD_TOOK_TASK_FROM_QUEUE, reused && !handOff);
    count(Outcome.IDLE_THREAD_TOOK_HAND_OFF, reused && handOff);
    count(Outcome.QUEUED, change(Step.State::queued) > 0);
  }

  private Outcome rejection() {
    return switch (policy) {
      case "abort" -> wasOpen() ? Outcome.ABORTED : Outcome.ABORTED_AFTER_SHUTDOWN;
      case "caller-runs" -> wasOpen() ? Outcome.RAN_ON_CALLER : Outcome.CALLER_RUNS_AFTER_SHUTDOWN;
      case "discard" -> wasOpen() ? Outcome.DISCARDED : Outcome.DISCARDED_AFTER_SHUTDOWN;
      default -> {
        if (!wasOpen()) yield Outcome.DISCARDED_AFTER_SHUTDOWN;
        yield handOff ? Outcome.DISCARDED_NEWEST_ON_HAND_OFF : Outcome.DISCARDED_OLDEST;
      }
    };
  }

  private void addRelease(String result) {
    count(Outcome.RELEASE_STARTED_NEXT_TASK, change(Step.State::starts) > 0);
    count(Outcome.RELEASE_RETIRED_THREAD, shrank() && wasOpen());
    count(Outcome.RELEASE_RETIRED_THREAD_DESPITE_QUEUE, shrank() && after.queued() > 0);
    count(Outcome.RELEASE_TERMINATED_EXECUTOR, shrank() && after.lifecycle().equals("terminated"));
    count(Outcome.TASK_SAW_INTERRUPT, result.endsWith("interrupted"));
    count(Outcome.TASK_FAILED, change(Coverage::failures) > 0);
  }

  private static int failures(Step.State state) {
    return (int) state.futures().values().stream().filter(text -> text.startsWith("error")).count();
  }

  private void addCancel(String verb, String result) {
    boolean wasQueued = change(Step.State::queued) < 0;
    boolean wasRunning = result.equals("ok") && !wasQueued;
    count(Outcome.CANCELLED_QUEUED_TASK, wasQueued);
    count(Outcome.CANCELLED_RUNNING_TASK, wasRunning && verb.equals("cancel"));
    count(Outcome.CANCELLED_AND_INTERRUPTED_RUNNING_TASK, wasRunning && !verb.equals("cancel"));
    count(Outcome.CANCELLED_TOO_LATE, result.equals("too-late"));
  }

  private void addResize(String result) {
    count(Outcome.RESIZE_STARTED_THREADS, grew() && wasOpen());
    count(Outcome.RESIZE_STARTED_THREADS_AFTER_SHUTDOWN, grew() && !wasOpen());
    count(Outcome.RESIZE_RETIRED_THREADS, shrank());
    count(Outcome.RESIZE_REFUSED, result.equals("invalid"));
  }

  private void addShutdown() {
    int listed = -change(Step.State::queued);
    count(Outcome.SHUTDOWN_LEFT_QUEUE_TO_FINISH, wasOpen() && after.queued() > 0);
    count(Outcome.SHUTDOWN_TERMINATED_AT_ONCE, wasOpen() && after.lifecycle().equals("terminated"));
    count(Outcome.SHUTDOWN_NOW_LISTED_SEVERAL, listed > 1);
    count(Outcome.SHUTDOWN_NOW_AFTER_SHUTDOWN_LISTED_SOME, listed > 0 && !wasOpen());
  }

  private boolean wasOpen() {
    return before.lifecycle().equals("open");
  }

  private boolean grew() {
    return change(Step.State::threads) > 0;
  }

  private boolean shrank() {
    return change(Step.State::threads) < 0;
  }

  private int change(ToIntFunction<Step.State> figure) {
    return figure.applyAsInt(after) - figure.applyAsInt(before);
  }

  private void count(Outcome outcome, boolean happened) {
    if (happened) counts.merge(outcome, 1, Integer::sum);
  }
}
