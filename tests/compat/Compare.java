import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;
import java.util.concurrent.TimeoutException;

/** Runs each seed's script on filch and on the JDK, and stops at the first line that differs. */
final class Compare {
  private static final long DEFAULT_SCRIPTS = 2000;

  private final Process filch;
  private final PrintStream commands;
  private final BufferedReader filchTrace;
  private final Coverage coverage = new Coverage();
  private long steps;

  private Compare(String driver) throws IOException {
    filch = new ProcessBuilder(driver).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    commands = new PrintStream(filch.getOutputStream());
    filchTrace = filch.inputReader();
  }

  /** The arguments are the C driver's path, then nothing, one seed, or the first and last seeds. */
  public static void main(String[] args) throws IOException, InterruptedException {
    long first = args.length > 1 ? seed(args[1]) : 1;
    long last = args.length > 1 ? seed(args[args.length - 1]) : DEFAULT_SCRIPTS;
    if (args.length > 3 || last < first) refuse("give one seed, or a first and a higher last one");

    Compare compare = new Compare(args[0]);
    boolean passed = compare.run(first, last);
    compare.filch.destroy();
    System.exit(passed ? 0 : 1);
  }

  private static long seed(String text) {
    if (!text.strip().matches("\\d{1,18}")) refuse("'" + text + "' is not a whole number");
    return Long.parseLong(text.strip());
  }

  private static void refuse(String why) {
    System.err.println("compat_test: " + why);
    System.err.println("Usage: compat_test [SEED | FIRST_SEED LAST_SEED]");
    System.exit(2);
  }

  private boolean run(long first, long last) throws IOException, InterruptedException {
    for (long seed = first; seed <= last; seed++) {
      List<String> script = Generator.script(seed);
      String failure = firstDifference(script, first == last);
      if (failure == null) continue;
      System.out.printf("%nSeed %d failed. Its script:%n", seed);
      script.forEach(command -> System.out.println("  " + command));
      System.out.printf("%n%s%n%n", failure);
      System.out.println("Replay: bazel run //tests/compat:compat_test -- " + seed);
      return false;
    }
    // Sanitizers report leaks as the driver exits.
    commands.close();
    if (filch.waitFor() != 0) {
      System.out.println(driverEnding());
      return false;
    }

    long scripts = last - first + 1;
    System.out.printf(
        "filch and JDK %s agree. Scripts: %d, steps: %d%n", Runtime.version(), scripts, steps);
    if (scripts < DEFAULT_SCRIPTS) return true;
    coverage.print();
    if (coverage.tooRare().isEmpty()) return true;
    System.out.println("The scripts hardly reach " + coverage.tooRare());
    return false;
  }

  /** Returns null if there is none. */
  private String firstDifference(List<String> script, boolean showTrace)
      throws IOException, InterruptedException {
    script.forEach(commands::println);
    commands.flush();
    List<Step> expected;
    try {
      expected = JdkDriver.run(script);
    } catch (TimeoutException | RuntimeException failure) {
      return "The Java driver failed: " + failure;
    }

    for (int index = 0; index < expected.size(); index++) {
      String jdkLine = expected.get(index).line();
      String filchLine = filchTrace.readLine();
      if (!jdkLine.equals(filchLine)) {
        return "Line %d of the trace differs.%n  before: %s%n  JDK:    %s%n  filch:  %s"
            .formatted(
                index + 1,
                index == 0 ? "nothing" : expected.get(index - 1).line(),
                jdkLine,
                filchLine == null ? driverEnding() : filchLine);
      }
      if (showTrace) System.out.println(jdkLine);
    }
    steps += expected.size();
    coverage.add(expected);
    return null;
  }

  private String driverEnding() throws InterruptedException {
    return "the C driver ended with status " + filch.waitFor();
  }
}
