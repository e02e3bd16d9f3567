package gaugebox;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Runs a YARN cluster on loopback, in the working directory, until standard input ends.
 *
 * <p>The arguments are {@code --capacity} for the CapacityScheduler, {@code --ha} for two
 * ResourceManagers, {@code --hdfs} for HDFS too, and any Hadoop settings as {@code KEY=VALUE}.
 *
 * <p>Once it is up it prints one line, with tabs between: the ResourceManagers' URLs, the
 * NodeManager's URL, its local directory, with {@code --ha} the ResourceManagers' pids, and with
 * {@code --hdfs} the URLs of the NameNode and the DataNode. Then it answers each command with one
 * line: {@code launch [SHELL COMMAND]}, {@code stop CONTAINER}, {@code submit QUEUE} and {@code
 * failover}, and for HDFS {@code write PATH BYTES REPLICAS}, {@code stop-datanode} and {@code
 * checkpoint}.
 */
public final class Main {
  private static final String SCHEDULERS =
      "org.apache.hadoop.yarn.server.resourcemanager.scheduler.";

  private final Path directory = Path.of("").toAbsolutePath();
  private final YarnClient client = YarnClient.createYarnClient();
  private final Cluster cluster;
  private final Hdfs hdfs;
  private Application application;

  private Main(List<String> arguments) throws Exception {
    Configuration configuration = configure(arguments);
    // With a copy, as it would make itself YARN's default file system.
    hdfs = arguments.contains("--hdfs") ? new Hdfs(new Configuration(configuration)) : null;
    cluster =
        arguments.contains("--ha")
            ? new HaCluster(configuration, directory)
            : new MiniCluster(configuration);
    client.init(cluster.configuration());
    client.start();
  }

  /** Takes the arguments that are described above. */
  public static void main(String[] arguments) {
    BlockingQueue<String> commands = new LinkedBlockingQueue<>();
    // On a thread of its own, so that the end of input also ends a cluster that is stuck.
    new Thread(() -> readUntilEnd(commands)).start();
    try {
      new Main(List.of(arguments)).serve(commands);
    } catch (Throwable error) {
      error.printStackTrace();
      end(1);
    }
  }

  private static void readUntilEnd(BlockingQueue<String> commands) {
    new Scanner(System.in, StandardCharsets.UTF_8)
        .useDelimiter("\n")
        .forEachRemaining(commands::add);
    end(0);
  }

  /** Hadoop's threads would keep the JVM alive, and nothing here needs an orderly end. */
  private static void end(int status) {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(status);
  }

  private Configuration configure(List<String> arguments) {
    Configuration configuration = new YarnConfiguration();
    configuration.set(
        YarnConfiguration.RM_SCHEDULER,
        SCHEDULERS
            + (arguments.contains("--capacity")
                ? "capacity.CapacityScheduler"
                : "fair.FairScheduler"));
    configuration.set("yarn.scheduler.capacity.root.queues", "default");
    configuration.setInt("yarn.scheduler.capacity.root.default.capacity", 100);
    configuration.set("hadoop.tmp.dir", directory.toString());
    configuration.set("yarn.resourcemanager.bind-host", "localhost");
    configuration.set("yarn.nodemanager.bind-host", "localhost");
    configuration.setInt("yarn.nodemanager.resource-monitor.interval-ms", 1000);
    // Else a machine whose disk is 90% full has no healthy node.
    configuration.setInt(YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE, 100);
    for (String argument : arguments) {
      String[] setting = argument.split("=", 2);
      if (setting.length == 2) {
        configuration.set(setting[0], setting[1]);
      } else if (!List.of("--capacity", "--ha", "--hdfs").contains(argument)) {
        throw new IllegalArgumentException(
            argument + ": give --capacity, --ha, --hdfs or KEY=VALUE");
      }
    }
    return configuration;
  }

  private void serve(BlockingQueue<String> commands) throws Exception {
    System.out.println(
        String.join(
            "\t",
            cluster.managers().stream().map(it -> "http://" + it).collect(Collectors.joining(" ")),
            "http://" + awaitNode().getHttpAddress(),
            cluster.localDir(),
            cluster.managerPids().stream().map(String::valueOf).collect(Collectors.joining(" ")),
            hdfs == null ? "" : hdfs.urls()));
    while (true) {
      String[] words = (commands.take() + " ").split(" ", 2);
      System.out.println(obey(words[0], words[1].strip()));
    }
  }

  private String obey(String command, String argument) throws Exception {
    switch (command) {
      case "launch":
        if (application == null) {
          application = new Application(client, cluster.configuration(), directory);
        }
        return application.launch(argument);
      case "stop":
        application.stop(argument);
        return "stopped";
      case "submit":
        return Application.submitTooLarge(client, argument);
      case "failover":
        cluster.failOver();
        // The other ResourceManager knows nothing of it.
        application = null;
        awaitNode();
        return "failed over";
      case "write":
        String[] words = argument.split(" ");
        hdfs.write(words[0], Integer.parseInt(words[1]), Short.parseShort(words[2]));
        return "written";
      case "stop-datanode":
        hdfs.stopDataNode();
        return "stopped";
      case "checkpoint":
        hdfs.checkpoint();
        return "saved";
      default:
        throw new IllegalArgumentException(command + ": Main.java lists the commands");
    }
  }

  private NodeReport awaitNode() throws Exception {
    List<NodeReport> nodes;
    while ((nodes = client.getNodeReports(NodeState.RUNNING)).isEmpty()) {
      Thread.sleep(50);
    }
    return nodes.get(0);
  }
}
