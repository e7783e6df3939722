import java.util.List;
import java.util.SortedMap;

/** One line of a trace. filch_driver.c prints the same text. */
record Step(String command, String result, Step.State state) {
  /** All that can be seen of an executor at rest. */
  record State(
      String lifecycle,
      List<Integer> running,
      int starts,
      int threads,
      int active,
      int largest,
      int queued,
      long submitted,
      long completed,
      int rejected,
      SortedMap<Integer, String> futures) {}

  String line() {
    return command + " -> " + result + " | " + state.lifecycle
        + " running=" + state.running
        + " starts=" + state.starts
        + " threads=" + state.threads
        + " active=" + state.active
        + " largest=" + state.largest
        + " queued=" + state.queued
        + " submitted=" + state.submitted
        + " completed=" + state.completed
        + " rejected=" + state.rejected
        + " futures=" + state.futures;
  }
}
