//! The owner of the chat's tasks, which ends them at shutdown.

use tokio::task::JoinHandle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Its clones share the tasks.
#[derive(Clone, Default)]
pub struct Tasks {
    tracker: TaskTracker,
    closing: CancellationToken,
}

impl Tasks {
    /// For a task whose every step is stored, so that it can be dropped at any point.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tracker
            .spawn(self.closing.clone().run_until_cancelled_owned(task));
    }

    /// For a short task that a shutdown waits for.
    pub fn spawn_to_finish<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.tracker.spawn(task)
    }

    /// Returns once every task has been dropped or has finished.
    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}
