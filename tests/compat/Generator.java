import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Writes the script for a seed. It has no model of an executor, so it cannot share a mistake. */
final class Generator {
  private static final int MAX_THREADS = 5;
  private static final int MAX_STEPS = 50;

  private final SplittableRandom random;
  private final List<Integer> futures = new ArrayList<>();
  private int tasks;

  private Generator(long seed) {
    random = new SplittableRandom(seed);
  }

  static List<String> script(long seed) {
    return new Generator(seed).write();
  }

  private List<String> write() {
    List<String> script = new ArrayList<>();
    String capacity = oneOf("0", "0", "1", "2", "4", "unbounded");
    script.add(String.join(" ", "create", sizes(), capacity, policy(), keepAlive()));

    int steps = random.nextInt(10, MAX_STEPS);
    int shutdownStep = random.nextInt(steps / 2, steps);
    boolean filling = true;
    for (int step = 0; step < steps; step++) {
      // Spells of filling and draining reach saturation and idleness; an even mix seldom does.
      if (chance(12)) filling = !filling;
      if (step == shutdownStep || (step > shutdownStep && chance(8))) {
        script.add(oneOf("shutdown", "shutdown", "shutdown-now"));
      } else if (chance(30)) {
        script.add(control());
      } else {
        script.add(chance(filling ? 85 : 25) ? newTask() : "release " + random.nextInt(60));
      }
    }
    script.add("finish");
    return script;
  }

  private String newTask() {
    String verb = oneOf("execute", "execute", "submit", "submit", "submit-failing");
    tasks++;
    if (!verb.equals("execute")) futures.add(tasks);
    return verb + " " + tasks;
  }

  private String control() {
    int roll = random.nextInt(100);
    if (roll < 40 && !futures.isEmpty()) return cancel();
    if (roll < 72) return "resize " + sizes();
    if (roll < 76) return "resize " + random.nextInt(MAX_THREADS) + " " + random.nextInt(3);
    if (roll < 86) return "prestart " + random.nextInt(1, MAX_THREADS);
    if (roll < 94) return "policy " + policy();
    return "keep-alive " + keepAlive();
  }

  /** Prefers recent tasks, which are the likeliest to be queued or running. */
  private String cancel() {
    int age = random.nextInt(Math.min(futures.size(), 5));
    return oneOf("cancel ", "cancel-interrupting ") + futures.get(futures.size() - 1 - age);
  }

  private String sizes() {
    int max = random.nextInt(1, MAX_THREADS + 1);
    return random.nextInt(max + 1) + " " + max;
  }

  private String policy() {
    return oneOf("abort", "caller-runs", "discard", "discard-oldest");
  }

  /** In seconds: at once or never, so that no outcome depends on the clock. */
  private String keepAlive() {
    return chance(25) ? "0" : "86400";
  }

  private String oneOf(String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private boolean chance(int percent) {
    return random.nextInt(100) < percent;
  }
}
