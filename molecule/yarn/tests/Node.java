import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.ServerRMProxy;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.util.Records;

/** Registers a node of the given memory and cores. It sends no heartbeat, so it only gives the cluster a size. */
public final class Node {
  public static void main(String[] arguments) throws Exception {
    RegisterNodeManagerRequest request = Records.newRecord(RegisterNodeManagerRequest.class);
    request.setNodeId(NodeId.newInstance("127.0.0.1", 1));
    request.setResource(Resource.newInstance(Integer.parseInt(arguments[0]), Integer.parseInt(arguments[1])));
    ServerRMProxy.createRMProxy(new YarnConfiguration(), ResourceTracker.class).registerNodeManager(request);
    Runtime.getRuntime().halt(0);
  }
}
