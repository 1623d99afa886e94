import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Constructor;
import java.util.Base64;
import javax.xml.bind.JAXBContext;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.SchedulerTypeInfo;

/**
 * Gives what /ws/v1/cluster/scheduler would, for the files in the folder that is first on the classpath.
 *
 * <p>Reads "start", "node" or "refresh" from each line of input. Answers with a line of XML in base64, or with
 * "refused". The ResourceManager is never started, so no port opens.
 */
public final class Reporter {
  private ResourceManager manager;
  private Resource size;

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, "UTF-8");
    System.setOut(System.err);
    JAXBContext context = JAXBContext.newInstance(SchedulerTypeInfo.class);
    Reporter reporter = new Reporter();
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String command; (command = commands.readLine()) != null; ) {
      try {
        reporter.obey(command);
        ByteArrayOutputStream xml = new ByteArrayOutputStream();
        context.createMarshaller().marshal(new SchedulerTypeInfo(reporter.report()), xml);
        answers.println(Base64.getEncoder().encodeToString(xml.toByteArray()));
      } catch (Exception refusal) {
        refusal.printStackTrace();
        answers.println("refused");
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private CapacityScheduler scheduler() {
    return (CapacityScheduler) manager.getResourceScheduler();
  }

  private void obey(String command) throws Exception {
    if (command.equals("start")) {
      start();
    } else if (command.equals("node")) {
      size = Resource.newInstance(100_000, 37);
      NodeId id = NodeId.newInstance("127.0.0.1", 1);
      NodeBase place = new NodeBase("127.0.0.1", "/rack");
      RMNodeImpl node = new RMNodeImpl(id, manager.getRMContext(), "127.0.0.1", 1, 2, place, size, "any");
      scheduler().handle(new NodeAddedSchedulerEvent(node));
    } else {
      scheduler().reinitialize(new YarnConfiguration(), manager.getRMContext());
    }
  }

  private void start() throws Exception {
    if (manager != null) {
      manager.stop();
    }
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
    try {
      Class.forName("org.apache.hadoop.yarn.util.resource.ResourceUtils")
          .getMethod("resetResourceTypes", Configuration.class)
          .invoke(null, new YarnConfiguration());
    } catch (ClassNotFoundException olderThanResourceTypes) {
      // There is nothing to reset.
    }
    size = null;
    manager = new ResourceManager() {
      @Override
      protected RMNodeLabelsManager createNodeLabelManager() {
        return new RMNodeLabelsManager() {
          @Override
          public Resource getResourceByLabel(String label, Resource cluster) {
            return size == null ? super.getResourceByLabel(label, cluster) : size;
          }
        };
      }
    };
    manager.init(new YarnConfiguration());
  }

  /** Hadoop 2.7's constructor takes a label in the scheduler's place. */
  private CapacitySchedulerInfo report() throws Exception {
    for (Constructor<?> constructor : CapacitySchedulerInfo.class.getConstructors()) {
      if (constructor.getParameterCount() == 2) {
        Class<?> type = constructor.getParameterTypes()[1];
        Object second = type.isInstance(scheduler()) ? scheduler() : type.getConstructor(String.class).newInstance("");
        return (CapacitySchedulerInfo) constructor.newInstance(scheduler().getRootQueue(), second);
      }
    }
    throw new NoSuchMethodException("CapacitySchedulerInfo");
  }
}
