package gaugebox;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.SafeModeAction;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Hadoop's own test cluster for HDFS, in this JVM: a NameNode, and a DataNode with two volumes. */
final class Hdfs {
  private static final int BLOCK_BYTES = 1 << 20;

  private final MiniDFSCluster cluster;

  Hdfs(Configuration configuration) throws IOException {
    configuration.setInt("dfs.blocksize", BLOCK_BYTES);
    // A DataNode is dead after ten heartbeats and two of these checks, by default over 10 minutes.
    configuration.set("dfs.heartbeat.interval", "1s");
    configuration.setInt("dfs.namenode.heartbeat.recheck-interval", 500);
    cluster = new MiniDFSCluster.Builder(configuration).numDataNodes(1).build();
    cluster.waitActive();
  }

  /** The web addresses of the NameNode and the DataNode. */
  String urls() {
    return "http://localhost:%d http://localhost:%d"
        .formatted(
            cluster.getNameNode().getHttpAddress().getPort(),
            cluster.getDataNodes().get(0).getInfoPort());
  }

  void write(String path, int bytes, short replicas) throws IOException {
    try (OutputStream file = cluster.getFileSystem().create(new Path(path), replicas)) {
      file.write(new byte[bytes]);
    }
  }

  /** Enters safe mode and stays there, as a checkpoint by hand needs it. */
  void checkpoint() throws IOException {
    cluster.getFileSystem().setSafeMode(SafeModeAction.ENTER);
    cluster.getFileSystem().saveNamespace();
  }

  void stopDataNode() {
    cluster.stopDataNode(0);
  }
}
