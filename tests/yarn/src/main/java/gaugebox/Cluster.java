package gaugebox;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configuration;

/** Running daemons: one NodeManager, and its ResourceManagers. */
interface Cluster {
  /** What a client needs to reach the active ResourceManager. */
  Configuration configuration();

  /** The web address of each ResourceManager. */
  List<String> managers();

  /** The NodeManager's {@code yarn.nodemanager.local-dirs}. */
  String localDir();

  /** Makes the other ResourceManager the active one. */
  default void failOver() throws IOException {
    throw new UnsupportedOperationException("start the cluster with --ha");
  }

  /** The process of each ResourceManager that has one of its own. */
  default List<Long> managerPids() {
    return List.of();
  }
}
