package gaugebox;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.yarn.client.RMHAServiceTarget;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Two ResourceManagers, each in a JVM of its own, and a NodeManager in this one. In one JVM they
 * would share their metrics, and neither could be frozen alone.
 */
public final class HaCluster implements Cluster {
  private static final List<String> IDS = List.of("a", "b");
  private static final StateChangeRequestInfo BY_HAND =
      new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);

  private final Configuration configuration;
  private final List<Process> managers = new ArrayList<>();
  private int active = 0;
  // Both must know all ports beforehand. These lie below those that the kernel hands out.
  private int lastPort = ThreadLocalRandom.current().nextInt(20_000, 32_000);

  HaCluster(Configuration configuration, Path directory) throws IOException {
    this.configuration = configuration;
    configure(directory);
    try (OutputStream site = Files.newOutputStream(directory.resolve("yarn-site.xml"))) {
      configuration.writeXml(site);
    }
    for (String id : IDS) {
      managers.add(startManager(id, directory));
    }
    for (Process manager : managers) {
      if (manager.inputReader().readLine() == null) {
        throw new IOException("a ResourceManager did not start");
      }
    }
    admin().transitionToActive(BY_HAND);

    NodeManager node = new NodeManager();
    node.init(configuration);
    node.start();
  }

  /** Runs the ResourceManager with the given id, until standard input ends. */
  public static void main(String[] arguments) throws IOException {
    try {
      Configuration configuration = new YarnConfiguration();
      configuration.set(YarnConfiguration.RM_HA_ID, arguments[0]);
      ResourceManager manager = new ResourceManager();
      manager.init(configuration);
      manager.start();
      System.out.println("started");
      System.in.readAllBytes();
    } catch (RuntimeException error) {
      error.printStackTrace();
    } finally {
      Runtime.getRuntime().halt(0);
    }
  }

  private void configure(Path directory) {
    configuration.setBoolean(YarnConfiguration.RM_HA_ENABLED, true);
    configuration.setBoolean(YarnConfiguration.AUTO_FAILOVER_ENABLED, false);
    configuration.set(YarnConfiguration.RM_HA_IDS, String.join(",", IDS));
    configuration.setInt(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 200);
    for (String id : IDS) {
      configuration.set("yarn.resourcemanager.hostname." + id, "localhost");
      for (String kind : List.of("", "admin.", "scheduler.", "resource-tracker.", "webapp.")) {
        configuration.set("yarn.resourcemanager." + kind + "address." + id, freeAddress());
      }
    }
    for (String kind : List.of("", "localizer.", "webapp.")) {
      configuration.set("yarn.nodemanager." + kind + "address", freeAddress());
    }
    configuration.set(YarnConfiguration.NM_LOCAL_DIRS, directory.resolve("local").toString());
    configuration.set(YarnConfiguration.NM_LOG_DIRS, directory.resolve("logs").toString());
  }

  private String freeAddress() {
    while (true) {
      try (ServerSocket socket =
          new ServerSocket(++lastPort, 1, InetAddress.getLoopbackAddress())) {
        return "localhost:" + socket.getLocalPort();
      } catch (IOException taken) {
        // The next may be free.
      }
    }
  }

  private static Process startManager(String id, Path directory) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    // A ResourceManager that becomes active reads yarn-site.xml again, from the class path.
    String classPath = directory + ":" + System.getProperty("java.class.path");
    command.addAll(List.of("-cp", classPath, HaCluster.class.getName(), id));
    return new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
  }

  private HAServiceProtocol admin() throws IOException {
    YarnConfiguration target = new YarnConfiguration(configuration);
    target.set(YarnConfiguration.RM_HA_ID, IDS.get(active));
    return new RMHAServiceTarget(target).getProxy(target, 60_000);
  }

  @Override
  public void failOver() throws IOException {
    admin().transitionToStandby(BY_HAND);
    active = 1 - active;
    admin().transitionToActive(BY_HAND);
  }

  @Override
  public Configuration configuration() {
    return configuration;
  }

  @Override
  public List<String> managers() {
    return IDS.stream()
        .map(id -> configuration.get(YarnConfiguration.RM_WEBAPP_ADDRESS + "." + id))
        .toList();
  }

  @Override
  public List<Long> managerPids() {
    return managers.stream().map(Process::pid).toList();
  }

  @Override
  public String localDir() {
    return configuration.get(YarnConfiguration.NM_LOCAL_DIRS);
  }
}
