//! A slot in which a back end keeps what is costly to make: descriptors, workspaces, handles.

use std::any::Any;
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;

use super::host::lock;
use crate::error::Result;

/// Idle plans of any type. A plan is taken out while it is used, so its user has it alone.
/// Clones share the slot.
#[derive(Clone, Default)]
pub(crate) struct Plans(Arc<Mutex<Vec<Box<dyn Any + Send>>>>);

impl Plans {
    /// Lends `job` an idle plan that `fits`, or else a new one. If the job fails, the plan may be
    /// in any state, and is thrown away.
    pub(crate) fn borrow<P: Any + Send, O>(
        &self,
        fits: impl Fn(&P) -> bool,
        create: impl FnOnce() -> Result<P>,
        job: impl FnOnce(&mut P) -> Result<O>,
    ) -> Result<O> {
        let idle = {
            let mut plans = lock(&self.0);
            let position = plans.iter().position(|plan| plan.downcast_ref().is_some_and(&fits));
            position.and_then(|position| plans.swap_remove(position).downcast().ok())
        };
        let mut plan: Box<P> = idle.map_or_else(|| create().map(Box::new), Ok)?;
        let output = job(&mut plan)?;
        lock(&self.0).push(plan);
        Ok(output)
    }

    /// The one plan of a type that is only read, so that all users share it. The first makes it.
    pub(crate) fn shared<P: Any + Send + Sync>(&self, create: impl FnOnce() -> Result<P>) -> Result<Arc<P>> {
        let cell = {
            let mut plans = lock(&self.0);
            let known = plans.iter().find_map(|plan| plan.downcast_ref::<Arc<OnceCell<Arc<P>>>>()).cloned();
            known.unwrap_or_else(|| {
                let cell = Arc::<OnceCell<Arc<P>>>::default();
                plans.push(Box::new(cell.clone()));
                cell
            })
        };
        // Waiting for another thread's work could deadlock a thread pool, so threads that race each make one.
        let made = cell.get().cloned().map_or_else(|| create().map(Arc::new), Ok)?;
        Ok(cell.get_or_init(|| made).clone())
    }
}
