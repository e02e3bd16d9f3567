package gaugebox;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** Hadoop's own test cluster, all in this JVM. */
final class MiniCluster implements Cluster {
  private final MiniYARNCluster cluster = new MiniYARNCluster("cluster", 1, 1, 1);

  MiniCluster(Configuration configuration) {
    // Without this it turns both of the NodeManager's monitors off.
    configuration.setBoolean("yarn.minicluster.control-resource-monitoring", true);
    cluster.init(configuration);
    cluster.start();
  }

  @Override
  public Configuration configuration() {
    return cluster.getConfig();
  }

  @Override
  public List<String> managers() {
    return List.of(configuration().get(YarnConfiguration.RM_WEBAPP_ADDRESS));
  }

  @Override
  public String localDir() {
    return cluster.getNodeManager(0).getConfig().get(YarnConfiguration.NM_LOCAL_DIRS);
  }
}
