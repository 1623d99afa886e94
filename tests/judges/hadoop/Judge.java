import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.CapacityReservationSystem;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceLimits;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * Asks the real CapacityScheduler about the files in the folder that is first on the classpath.
 *
 * <p>Reads "start" or "refresh" from each line of input and answers with a line of JSON. Services are
 * initialised but never started, so no port opens. In "whole" mode each start builds a ResourceManager.
 * Otherwise only the scheduler and the reservation system are rebuilt, which is many times quicker.
 */
public final class Judge {
  private static final String DEFAULTS = "scheduler-defaults.xml";
  private static final String[] SETTINGS = {
    "getState", "getDefaultNodeLabelExpression", "getPreemptionDisabled", "getMaxApplications", "getUserLimit",
    "getUserLimitFactor", "getMaximumApplicationLifetime", "getDefaultApplicationLifetime", "getMaximumAllocation",
  };

  private final boolean whole;
  private RMContext context;
  private CapacityScheduler scheduler;
  private CapacityReservationSystem reservations;
  private Service running;
  private Resource partitionSize;

  private Judge(File folder, boolean whole) throws Exception {
    this.whole = whole;
    // Parsing all of Hadoop's defaults would cost more than the case itself.
    Configuration defaults = new Configuration(false);
    for (Map.Entry<String, String> entry : new YarnConfiguration()) {
      if (entry.getKey().matches("yarn\\.(scheduler|resource-types|resourcemanager\\.(scheduler|monitor)).*")) {
        defaults.set(entry.getKey(), entry.getValue());
      }
    }
    try (OutputStream out = new FileOutputStream(new File(folder, DEFAULTS))) {
      defaults.writeXml(out);
    }
    startResourceManager();
    if (!whole) {
      running = null;
    }
  }

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, "UTF-8");
    System.setOut(System.err);
    Judge judge = new Judge(new File(arguments[0]), arguments[1].equals("whole"));
    answers.println("{}");
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String command; (command = commands.readLine()) != null; ) {
      answers.println(json(judge.answer(command)));
    }
    Runtime.getRuntime().halt(0);
  }

  private Map<String, Object> answer(String command) throws Exception {
    Map<String, Object> answer = new LinkedHashMap<>();
    boolean start = command.equals("start");
    if (start) {
      reset();
    }
    long began = System.nanoTime();
    try {
      if (!start) {
        refresh();
      } else if (whole) {
        startResourceManager();
      } else {
        startScheduler();
      }
    } catch (Exception | StackOverflowError refusal) {
      answer.put("refusal", cause(refusal));
      return answer;
    }
    answer.put("seconds", (System.nanoTime() - began) / 1e9);
    if (start) {
      answer.put("queues", describeQueues());
    }
    return answer;
  }

  /** Clears what Hadoop keeps in static fields. Metrics stay on, as a clash of their names refuses a file. */
  private void reset() throws Exception {
    if (running != null) {
      running.stop();
      running = null;
    }
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
    if (!whole) {
      DefaultMetricsSystem.initialize("ResourceManager");
    }
  }

  private Configuration configuration() {
    if (whole) {
      return new YarnConfiguration();
    }
    Configuration configuration = new Configuration(false);
    configuration.addResource(DEFAULTS);
    configuration.addResource("yarn-site.xml");
    return configuration;
  }

  private void loadResourceTypes(Configuration configuration) throws Exception {
    Class<?> types;
    try {
      types = Class.forName("org.apache.hadoop.yarn.util.resource.ResourceUtils");
    } catch (ClassNotFoundException olderThanResourceTypes) {
      return;
    }
    types.getMethod("resetResourceTypes", Configuration.class).invoke(null, configuration);
  }

  private void startResourceManager() throws Exception {
    loadResourceTypes(new YarnConfiguration());
    ResourceManager manager = new ResourceManager() {
      @Override
      protected RMNodeLabelsManager createNodeLabelManager() {
        return new RMNodeLabelsManager() {
          @Override
          public Resource getResourceByLabel(String label, Resource cluster) {
            return partitionSize == null ? super.getResourceByLabel(label, cluster) : partitionSize;
          }
        };
      }
    };
    running = manager;
    manager.init(new YarnConfiguration());
    context = manager.getRMContext();
    scheduler = (CapacityScheduler) manager.getResourceScheduler();
  }

  private void startScheduler() throws Exception {
    Configuration configuration = configuration();
    loadResourceTypes(configuration);
    running = scheduler = new CapacityScheduler();
    setInContext("setScheduler", scheduler);
    scheduler.setConf(configuration);
    scheduler.setRMContext(context);
    scheduler.init(configuration);
    reservations = null;
    if (configuration.getBoolean(YarnConfiguration.RM_RESERVATION_SYSTEM_ENABLE, false)) {
      reservations = new CapacityReservationSystem();
      reservations.setRMContext(context);
      reservations.init(configuration);
    }
  }

  private void setInContext(String setter, Object value) throws Exception {
    for (Method method : context.getClass().getDeclaredMethods()) {
      if (method.getName().equals(setter)) {
        method.setAccessible(true);
        method.invoke(context, value);
      }
    }
  }

  private void refresh() throws Exception {
    if (whole) {
      // Only an active ResourceManager refreshes, and this one was never started.
      setInContext("setHAServiceState", HAServiceState.ACTIVE);
      context.getRMAdminService().refreshQueues(RefreshQueuesRequest.newInstance());
      return;
    }
    scheduler.reinitialize(configuration(), context);
    if (reservations != null) {
      reservations.reinitialize(configuration(), context);
    }
  }

  private Map<String, Object> describeQueues() throws Exception {
    Map<String, Object> queues = new LinkedHashMap<>();
    CSQueue root = scheduler.getRootQueue();
    if (!Boolean.FALSE.equals(call(scheduler.getConfiguration(), "isLegacyQueueMode"))) {
      describe(root, queues);
      return queues;
    }
    // Outside legacy mode, shares are worked out from resources, so an empty cluster has none.
    partitionSize = Resource.newInstance(1 << 30, 1 << 30);
    for (String type : scheduler.getConfiguration().getTrimmedStrings("yarn.resource-types")) {
      Resource.class.getMethod("setResourceValue", String.class, long.class).invoke(partitionSize, type, 1L << 30);
    }
    root.updateClusterResource(partitionSize, new ResourceLimits(partitionSize));
    describe(root, queues);
    partitionSize = null;
    return queues;
  }

  private void describe(CSQueue queue, Map<String, Object> queues) throws Exception {
    Map<String, Object> shares = new LinkedHashMap<>();
    Map<String, Object> ceilings = new LinkedHashMap<>();
    for (String label : new TreeSet<>(queue.getQueueCapacities().getExistingNodeLabels())) {
      shares.put(label, queue.getQueueCapacities().getAbsoluteCapacity(label));
      ceilings.put(label, queue.getQueueCapacities().getAbsoluteMaximumCapacity(label));
    }
    Map<String, Object> settings = new LinkedHashMap<>();
    settings.put("sized", partitionSize != null);
    settings.put("shares", shares);
    settings.put("ceilings", ceilings);
    for (String getter : SETTINGS) {
      settings.put(getter, call(queue, getter));
    }
    queues.put(queue.getQueuePath(), settings);
    if (queue.getChildQueues() != null) {
      for (CSQueue child : queue.getChildQueues()) {
        describe(child, queues);
      }
    }
  }

  private static final Map<String, Method> GETTERS = new LinkedHashMap<>();

  /** Null where this version, or this kind of queue, lacks the getter. */
  static Object call(Object target, String getter) throws IllegalAccessException, InvocationTargetException {
    String key = target.getClass().getName() + getter;
    if (!GETTERS.containsKey(key)) {
      try {
        GETTERS.put(key, target.getClass().getMethod(getter));
      } catch (NoSuchMethodException absent) {
        GETTERS.put(key, null);
      }
    }
    Method method = GETTERS.get(key);
    return method == null ? null : method.invoke(target);
  }

  static String cause(Throwable failure) {
    return failure.getCause() == null ? failure.toString() : cause(failure.getCause());
  }

  static String json(Object value) {
    if (value == null || value instanceof Number || value instanceof Boolean) {
      return String.valueOf(value);
    }
    if (value instanceof Resource) {
      return "[" + ((Resource) value).getMemory() + "," + ((Resource) value).getVirtualCores() + "]";
    }
    StringBuilder text = new StringBuilder();
    if (value instanceof Map) {
      for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
        text.append(text.length() == 0 ? "" : ",").append(json(entry.getKey())).append(':');
        text.append(json(entry.getValue()));
      }
      return "{" + text + "}";
    }
    for (char c : value.toString().toCharArray()) {
      text.append(c < ' ' || c > '~' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : c);
    }
    return "\"" + text + "\"";
  }
}
