//! Items that a broker's feed has handed in, and what to acknowledge once each is committed.

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};

use crate::pipeline::{Handle, Rejection, Submission};

/// Enough to fill a commit.
const MOST: usize = 4096;

/// Gives each receipt `T` back in order, and only once its item needs no sending again.
pub struct InFlight<T> {
    handle: Handle,
    waiting: FuturesOrdered<BoxFuture<'static, Result<T, Rejection>>>,
}

impl<T: Send + 'static> InFlight<T> {
    pub fn new(handle: &Handle) -> Self {
        Self {
            handle: handle.clone(),
            waiting: FuturesOrdered::new(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.waiting.len() < MOST
    }

    /// Waits for room in the pipeline. With no item, the receipt only waits its turn.
    pub async fn hand_in(&mut self, item: Option<Submission>, receipt: T) -> Result<(), Rejection> {
        let mut ticket = None;
        if let Some(item) = item {
            let camera = item.camera.clone();
            match self.handle.enqueue(item).await {
                Ok(queued) => ticket = Some(queued),
                Err(rejection) => {
                    self.handle.count_refusals(&camera, &rejection, 1);
                    if rejection.is_temporary() {
                        return Err(rejection);
                    }
                }
            }
        }
        let settled = async move {
            match futures_util::future::OptionFuture::from(ticket.map(|ticket| ticket.outcome()))
                .await
            {
                Some(Err(rejection)) if rejection.is_temporary() => Err(rejection),
                _ => Ok(receipt),
            }
        };
        self.waiting.push_back(settled.boxed());
        Ok(())
    }

    /// The next receipt, or `None` if none is awaited. It may be cancelled at any point. After an
    /// error, everything not yet given back must be sent again.
    pub async fn next(&mut self) -> Option<Result<T, Rejection>> {
        self.waiting.next().await
    }
}
