package gaugebox;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.URL;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.util.Records;

/**
 * An application whose containers share one file, and each hold a known amount of memory. Its
 * master runs in this JVM, so the cluster has no containers but those that are asked for.
 */
final class Application {
  private static final int SHARED_BYTES = 1 << 20;
  private static final int HELD_BYTES = 200 << 20;

  private final AMRMClient<ContainerRequest> scheduler = AMRMClient.createAMRMClient();
  private final NMClient node = NMClient.createNMClient();
  private final Map<String, Container> running = new HashMap<>();
  private final LocalResource shared;
  private int requests = 0;

  Application(YarnClient client, Configuration configuration, Path directory) throws Exception {
    Path file = Files.write(directory.resolve("shared.bin"), new byte[SHARED_BYTES]);
    shared =
        LocalResource.newInstance(
            URL.fromURI(file.toUri()),
            LocalResourceType.FILE,
            LocalResourceVisibility.APPLICATION,
            SHARED_BYTES,
            Files.getLastModifiedTime(file).toMillis());

    ApplicationSubmissionContext submission =
        client.createApplication().getApplicationSubmissionContext();
    submission.setUnmanagedAM(true);
    submission.setQueue("root.default");
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    ApplicationId id = client.submitApplication(submission);
    while (client.getAMRMToken(id) == null) {
      Thread.sleep(50);
    }

    UserGroupInformation master = UserGroupInformation.createRemoteUser("master");
    master.addToken(client.getAMRMToken(id));
    master.doAs(
        (PrivilegedExceptionAction<?>)
            () -> {
              scheduler.init(configuration);
              scheduler.start();
              return scheduler.registerApplicationMaster("localhost", 0, "");
            });
    node.init(configuration);
    node.start();
  }

  /** Submits an application that stays pending, as its master needs the whole node. */
  static String submitTooLarge(YarnClient client, String queue) throws IOException, YarnException {
    ApplicationSubmissionContext submission =
        client.createApplication().getApplicationSubmissionContext();
    submission.setQueue(queue);
    submission.setResource(Resource.newInstance(4096, 1));
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    return client.submitApplication(submission).toString();
  }

  /** Starts a container, which first runs the given shell command. Returns its id. */
  String launch(String first) throws IOException, YarnException, InterruptedException {
    Container container = allocate();
    // `tail` must keep all the zeros, as they may be its input's last line. The loop
    // uses a little CPU, and ends the container with this JVM.
    String hold =
        "{ head -c %d /dev/zero; while [ -d /proc/%d ]; do for i in {1..5000}; do :; done;"
                .formatted(HELD_BYTES, ProcessHandle.current().pid())
            + " sleep 0.2; done; } | tail -n 1 > /dev/null";
    // Hadoop puts a command between double quotes, so the script travels in a file.
    Path script = Files.createTempFile(Path.of("").toAbsolutePath(), "container", ".sh");
    Files.writeString(script, first + "\n" + hold + "\n");
    ContainerLaunchContext context =
        ContainerLaunchContext.newInstance(
            Map.of("shared.bin", shared), Map.of(), List.of("bash " + script), null, null, null);
    node.startContainer(container, context);
    running.put(container.getId().toString(), container);
    return container.getId().toString();
  }

  void stop(String id) throws IOException, YarnException {
    Container container = running.remove(id);
    node.stopContainer(container.getId(), container.getNodeId());
  }

  private Container allocate() throws IOException, YarnException, InterruptedException {
    // With a priority of its own, a request cannot be met twice.
    Priority priority = Priority.newInstance(++requests);
    ContainerRequest request =
        new ContainerRequest(Resource.newInstance(1024, 1), null, null, priority);
    scheduler.addContainerRequest(request);
    List<Container> allocated;
    while ((allocated = scheduler.allocate(0).getAllocatedContainers()).isEmpty()) {
      Thread.sleep(50);
    }
    scheduler.removeContainerRequest(request);
    return allocated.get(0);
  }
}
