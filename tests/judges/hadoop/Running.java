import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.StringWriter;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Field;
import java.lang.reflect.UndeclaredThrowableException;
import java.security.Permission;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import javax.xml.bind.JAXBContext;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.service.ServiceOperations;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.AsyncDispatcher;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshQueuesRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.resourcemanager.*;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.ApplicationMasterLauncher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.ReservationSystem;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.CapacitySchedulerInfo;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.dao.SchedulerTypeInfo;
import org.apache.hadoop.yarn.util.Records;

/**
 * Starts a real ResourceManager on the files that are first on the classpath, with pretend nodes and real submissions.
 *
 * <p>Each line of input is a command, with tabs between its words, and gets a line of JSON. No port opens and no
 * master is launched. This thread delivers the events, so an exception that would end the ResourceManager lands here.
 */
@SuppressWarnings({"rawtypes", "unchecked", "deprecation", "removal"})
public final class Running {
  private static final long PATIENCE_MS = 20_000;
  // How long a scheduling thread gets to place a container.
  private static final long ASYNC_MS = 400;

  private static volatile Throwable death;
  private static String folder;

  private ResourceManager manager;
  private CapacityScheduler scheduler;
  private Events events;
  private int applications;
  private Object authority;
  private JAXBContext reports;

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, "UTF-8");
    System.setOut(System.err);
    folder = arguments[0];
    Thread.setDefaultUncaughtExceptionHandler((thread, cause) -> death = cause);
    System.setSecurityManager(new SecurityManager() {
      @Override
      public void checkPermission(Permission permission) {}

      @Override
      public void checkExit(int status) {
        SecurityException exit = new SecurityException("exit " + status);
        death = exit;
        throw exit;
      }
    });
    new Timer(true).schedule(new DeadlockWatch(answers), PATIENCE_MS, PATIENCE_MS);
    Running judge = new Running();
    answers.println("{}");
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String command; (command = commands.readLine()) != null; ) {
      Map<String, Object> answer = new LinkedHashMap<>();
      try {
        judge.answer(command.split("\t", -1), answer);
      } catch (Exception failure) {
        if (death == null) {
          // Hadoop's threads would keep the JVM alive, and its caller waiting.
          failure.printStackTrace();
          System.setSecurityManager(null);
          Runtime.getRuntime().halt(1);
        }
      }
      if (death != null) {
        death.printStackTrace();
        answer.put("death", Judge.cause(death));
      }
      answers.println(Judge.json(answer));
    }
    System.setSecurityManager(null);
    Runtime.getRuntime().halt(0);
  }

  /** Two of Hadoop's monitors can lock each other out by chance, and the comparison would then wait for ever. */
  private static final class DeadlockWatch extends TimerTask {
    private final PrintStream answers;

    DeadlockWatch(PrintStream answers) {
      this.answers = answers;
    }

    @Override
    public void run() {
      ThreadMXBean threads = ManagementFactory.getThreadMXBean();
      long[] stuck = threads.findDeadlockedThreads();
      if (stuck != null) {
        List<String> names = new ArrayList<>();
        for (ThreadInfo thread : threads.getThreadInfo(stuck)) {
          names.add(thread.getThreadName());
        }
        answers.println(Judge.json(Collections.singletonMap("deadlock", String.join(" and ", names))));
      }
    }
  }

  private void answer(String[] words, Map<String, Object> answer) throws Exception {
    switch (words[0]) {
      case "start":
        start(answer);
        break;
      case "node":
        followPlans();
        addNode(Integer.parseInt(words[1]), Integer.parseInt(words[2]), words[3]);
        break;
      case "describe":
        followPlans();
        describe(scheduler.getRootQueue(), answer);
        break;
      case "refresh":
        followPlans();
        refresh(answer);
        break;
      case "report":
        followPlans();
        answer.put("xml", report());
        break;
      case "submit":
        tryOne(words[1], words[2], words[3], answer);
        break;
      case "hold":
        submit(words[1], words[2], answer);
        break;
      case "crowd":
        crowd(words[1], words[2], Integer.parseInt(words[3]), answer);
        break;
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }

  private void start(Map<String, Object> answer) throws Exception {
    if (manager != null) {
      ServiceOperations.stopQuietly(manager);
    }
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
    YarnAuthorizationProvider.destroy();
    manager = new Portless();
    try {
      Configuration configuration = new YarnConfiguration();
      configuration.set("yarn.node-attribute.fs-store.root-dir", "file://" + folder + "/attributes");
      manager.init(configuration);
      reuseProxyKey();
      manager.start();
      scheduler = (CapacityScheduler) manager.getResourceScheduler();
    } catch (RuntimeException refusal) {
      answer.put("refusal", Judge.cause(refusal));
    }
    death = null;
  }

  private void refresh(Map<String, Object> answer) throws Exception {
    try {
      manager.getRMContext().getRMAdminService().refreshQueues(RefreshQueuesRequest.newInstance());
    } catch (YarnException | RuntimeException refusal) {
      // Hadoop's RPC server hands either to rmadmin, and goes on.
      answer.put("refusal", Judge.cause(refusal));
    }
    events.deliver();
  }

  /** What the web service answers at /ws/v1/cluster/scheduler. */
  private String report() throws Exception {
    if (reports == null) {
      reports = JAXBContext.newInstance(SchedulerTypeInfo.class);
    }
    StringWriter xml = new StringWriter();
    reports.createMarshaller().marshal(
        new SchedulerTypeInfo(new CapacitySchedulerInfo(scheduler.getRootQueue(), scheduler)), xml);
    return xml.toString();
  }

  /** The web proxy's RSA key would take longer to make than the rest of the case. */
  private void reuseProxyKey() throws Exception {
    Object keys = Judge.call(manager.getRMContext(), "getProxyCAManager");
    if (keys == null) {
      return;
    }
    if (authority == null) {
      authority = Judge.call(keys, "getProxyCA");
      Judge.call(authority, "init");
    }
    set(keys, "proxyCA", authority);
    set(keys, "wasRecovered", true);
  }

  private static void set(Object target, String name, Object value) throws Exception {
    Field field = target.getClass().getDeclaredField(name);
    field.setAccessible(true);
    field.set(target, value);
  }

  private void addNode(int memory, int vcores, String label) throws Exception {
    RMContext context = manager.getRMContext();
    NodeId node = NodeId.newInstance("127.0.0." + (context.getRMNodes().size() + 1), 1);
    if (!label.isEmpty()) {
      context.getNodeLabelManager().addToCluserNodeLabelsWithDefaultExclusivity(Collections.singleton(label));
      context.getNodeLabelManager().addLabelsToNode(Collections.singletonMap(node, Collections.singleton(label)));
    }
    RegisterNodeManagerRequest request = Records.newRecord(RegisterNodeManagerRequest.class);
    request.setNodeId(node);
    request.setResource(Resource.newInstance(memory, vcores));
    request.setNMVersion("99");
    context.getResourceTrackerService().registerNodeManager(request);
    await(() -> scheduler.getSchedulerNode(node) != null);
  }

  /** Hadoop does this every second, and from 3.3 on it replaces the default reservations that it started with. */
  private void followPlans() {
    ReservationSystem reservations = manager.getRMContext().getReservationSystem();
    if (reservations != null) {
      try {
        reservations.getAllPlans().keySet().forEach(plan -> reservations.synchronizePlan(plan, true));
      } catch (RuntimeException failure) {
        // This ends Hadoop's periodic task for good.
        death = failure;
      }
    }
  }

  private void describe(CSQueue queue, Map<String, Object> queues) throws Exception {
    Map<String, Object> figures = new LinkedHashMap<>();
    for (String getter : new String[] {"getMaxApplications", "getMaxApplicationsPerUser"}) {
      figures.put(getter, Judge.call(queue, getter));
    }
    for (NodeLabel label : labels()) {
      Map<String, Object> own = new LinkedHashMap<>();
      for (String getter : new String[] {
        "getEffectiveCapacity", "getEffectiveMaxCapacity", "calculateAndGetAMResourceLimitPerPartition"}) {
        try {
          own.put(getter, queue.getClass().getMethod(getter, String.class).invoke(queue, label.getName()));
        } catch (NoSuchMethodException absent) {
          own.put(getter, null);
        }
      }
      own.put("share", queue.getQueueCapacities().getAbsoluteCapacity(label.getName()));
      own.put("ceiling", queue.getQueueCapacities().getAbsoluteMaximumCapacity(label.getName()));
      figures.put(label.getName(), own);
    }
    queues.put(queue.getQueuePath(), figures);
    for (CSQueue child : queue.getChildQueues() == null ? new ArrayList<CSQueue>() : queue.getChildQueues()) {
      describe(child, queues);
    }
  }

  private List<NodeLabel> labels() {
    List<NodeLabel> labels = new ArrayList<>(manager.getRMContext().getNodeLabelManager().getClusterNodeLabels());
    labels.add(NodeLabel.newInstance(""));
    return labels;
  }

  /** One application on the idle cluster: where it lands, whether it starts, and whether another user can kill it. */
  private void tryOne(String user, String queue, String killer, Map<String, Object> answer) throws Exception {
    RMApp application = submit(user, queue, answer);
    if (application != null) {
      schedule(() -> hasMaster(application));
      answer.put("starts", hasMaster(application));
      answer.put("killed", kill(killer, application));
      end(application);
    }
  }

  /** How many containers a single application can get, and how many of one user's start at once. */
  private void crowd(String user, String queue, int count, Map<String, Object> answer) throws Exception {
    RMApp first = submit(user, queue, answer);
    if (first == null) {
      return;
    }
    schedule(() -> hasMaster(first));
    if (hasMaster(first)) {
      FiCaSchedulerApp attempt = attemptOf(first);
      ResourceRequest request = ResourceRequest.newInstance(
          Priority.newInstance(1), ResourceRequest.ANY, scheduler.getMinimumResourceCapability(), 10_000);
      request.setNodeLabelExpression(attempt.getAppAMNodePartitionName());
      attempt.updateResourceRequests(new ArrayList<>(Collections.singleton(request)));
      schedule(() -> false);
      answer.put("containers", attempt.getLiveContainers().size());
    }
    end(first);
    List<RMApp> submitted = new ArrayList<>();
    for (RMApp next; submitted.size() < count && (next = submit(user, queue, answer)) != null; ) {
      submitted.add(next);
    }
    schedule(() -> submitted.stream().allMatch(this::hasMaster));
    answer.put("masters", submitted.stream().filter(this::hasMaster).count());
    Collections.reverse(submitted);
    for (RMApp application : submitted) {
      end(application);
    }
  }

  private RMApp submit(String user, String queue, Map<String, Object> answer) throws Exception {
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(ApplicationId.newInstance(1, ++applications));
    context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    context.setResource(scheduler.getMinimumResourceCapability());
    context.setQueue(queue);
    try {
      as(user, () -> manager.getClientRMService().submitApplication(SubmitApplicationRequest.newInstance(context)));
    } catch (Exception rejection) {
      answer.put("rejection", Judge.cause(rejection));
      return null;
    }
    RMApp application = manager.getRMContext().getRMApps().get(context.getApplicationId());
    // An exception in one application's own state machine leaves it where it is, and harms no other.
    long deadline = System.currentTimeMillis() + PATIENCE_MS / 2;
    await(() -> hasEnded(application) || isScheduled(application) || System.currentTimeMillis() > deadline);
    if (!isScheduled(application)) {
      answer.put("rejection", application.getState() + ": " + application.getDiagnostics());
      return null;
    }
    answer.put("queue", ((CSQueue) attemptOf(application).getQueue()).getQueuePath());
    return application;
  }

  private boolean kill(String user, RMApp application) throws Exception {
    KillApplicationRequest request = KillApplicationRequest.newInstance(application.getApplicationId());
    try {
      as(user, () -> manager.getClientRMService().forceKillApplication(request));
      return true;
    } catch (UndeclaredThrowableException refusal) {
      return false;
    }
  }

  private void end(RMApp application) throws Exception {
    kill(application.getUser(), application);
    await(() -> hasEnded(application) && attemptOf(application) == null);
  }

  private static boolean hasEnded(RMApp application) {
    return application.getState() == RMAppState.KILLED || application.getState() == RMAppState.FAILED;
  }

  private static void as(String user, PrivilegedExceptionAction<Object> action) throws Exception {
    UserGroupInformation.createRemoteUser(user).doAs(action);
  }

  private FiCaSchedulerApp attemptOf(RMApp application) {
    return application.getCurrentAppAttempt() == null
        ? null : scheduler.getApplicationAttempt(application.getCurrentAppAttempt().getAppAttemptId());
  }

  private boolean isScheduled(RMApp application) {
    return attemptOf(application) != null
        && (application.getCurrentAppAttempt().getAppAttemptState() == RMAppAttemptState.SCHEDULED
            || hasMaster(application));
  }

  private boolean hasMaster(RMApp application) {
    RMAppAttemptState state = application.getCurrentAppAttempt().getAppAttemptState();
    return state == RMAppAttemptState.ALLOCATED_SAVING || state == RMAppAttemptState.ALLOCATED;
  }

  /** Heartbeats from every node, until that is done or nothing more is allocated. */
  private void schedule(BooleanSupplier isDone) throws Exception {
    boolean hasThreads = scheduler.getConfiguration().getBoolean(
        "yarn.scheduler.capacity.schedule-asynchronously.enable", Boolean.getBoolean("async-by-default"));
    long allocated = -1;
    long since = 0;
    for (int idle = 0; !isDone.getAsBoolean(); idle++) {
      long now = manager.getRMContext().getRMNodes().keySet().stream()
          .mapToInt(node -> scheduler.getSchedulerNode(node).getNumContainers()).sum();
      if (now != allocated) {
        allocated = now;
        idle = 0;
        since = System.currentTimeMillis();
      } else if (idle > 4 && (!hasThreads || System.currentTimeMillis() - since > ASYNC_MS)) {
        return;
      }
      for (RMNode node : manager.getRMContext().getRMNodes().values()) {
        events.getEventHandler().handle(new NodeUpdateSchedulerEvent(node));
      }
      events.deliver();
      Thread.sleep(hasThreads ? 2 : 0);
    }
  }

  private void await(BooleanSupplier hasHappened) throws Exception {
    long deadline = System.currentTimeMillis() + PATIENCE_MS;
    for (events.deliver(); !hasHappened.getAsBoolean(); events.deliver()) {
      if (System.currentTimeMillis() > deadline) {
        death = new IllegalStateException("The ResourceManager hangs");
      }
      Thread.sleep(1);
    }
  }

  private static final class Events extends AsyncDispatcher {
    private final Queue<Event> waiting = new ConcurrentLinkedQueue<>();
    private final Map<Class, List<EventHandler>> handlers = new HashMap<>();

    @Override
    public void register(Class<? extends Enum> type, EventHandler handler) {
      handlers.computeIfAbsent(type, key -> new ArrayList<>()).add(handler);
    }

    @Override
    public EventHandler getEventHandler() {
      return event -> waiting.add(event);
    }

    @Override
    protected void serviceStart() {}

    @Override
    protected void serviceStop() {}

    void deliver() {
      try {
        for (Event event; (event = waiting.poll()) != null; ) {
          for (EventHandler handler : handlers.get(event.getType().getDeclaringClass())) {
            handler.handle(event);
          }
        }
      } catch (Throwable fatal) {
        death = fatal;
      }
      if (death != null) {
        throw new IllegalStateException(death);
      }
    }
  }

  private final class Portless extends ResourceManager {
    @Override
    protected Dispatcher createDispatcher() {
      return events = new Events();
    }

    @Override
    protected EventHandler<SchedulerEvent> createSchedulerEventDispatcher() {
      return event -> scheduler.handle(event);
    }

    @Override
    protected void startWepApp() {}

    @Override
    protected RMNodeLabelsManager createNodeLabelManager() {
      return new RMNodeLabelsManager() {
        @Override
        protected void initNodeLabelStore(Configuration configuration) {}

        @Override
        protected void initDispatcher(Configuration configuration) {}

        @Override
        protected void startDispatcher() {}

        @Override
        protected void serviceStop() {}
      };
    }

    @Override
    protected AdminService createAdminService() {
      return new AdminService(this) {
        @Override
        protected void startServer() {}
      };
    }

    @Override
    protected ClientRMService createClientRMService() {
      return new ClientRMService(
          rmContext, scheduler, rmAppManager, applicationACLsManager, queueACLsManager,
          rmContext.getRMDelegationTokenSecretManager()) {
        @Override
        protected void serviceStart() {}
      };
    }

    @Override
    protected ResourceTrackerService createResourceTrackerService() {
      return new ResourceTrackerService(
          rmContext, nodesListManager, nmLivelinessMonitor, rmContext.getContainerTokenSecretManager(),
          rmContext.getNMTokenSecretManager()) {
        @Override
        protected void serviceStart() {}
      };
    }

    @Override
    protected ApplicationMasterService createApplicationMasterService() {
      return new ApplicationMasterService(rmContext, scheduler) {
        @Override
        protected void serviceStart() {}
      };
    }

    @Override
    protected ApplicationMasterLauncher createAMLauncher() {
      return new ApplicationMasterLauncher(rmContext) {
        @Override
        public void handle(AMLauncherEvent event) {}
      };
    }
  }
}
