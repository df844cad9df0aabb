//! What a button means. Its data stands in chats for good, so the spelling is a stored format.

use teamgate_adapters::Button;

use crate::run::{Order, Response, RunId, excerpt};

const LABEL_CHARS: usize = 36;

/// An order to a run, as a button carries it.
#[derive(Debug, Clone, PartialEq)]
pub struct Press {
    pub run: RunId,
    pub order: Order,
}

/// As much of `text` as fits on a button.
pub fn label(text: &str) -> String {
    excerpt(text, LABEL_CHARS)
}

impl Press {
    /// The button whose data [`Self::read`] turns back into this press.
    pub fn button(&self, text: &str) -> Button {
        let action = match &self.order {
            Order::Stop => "stop".into(),
            Order::Continue => "continue".into(),
            Order::Answer {
                question: Some(id),
                response: Response::Choose(option),
            } => {
                format!("answer:{id}:{option}")
            }
            Order::Answer {
                question: Some(id),
                response: Response::Approve,
            } => format!("answer:{id}:yes"),
            Order::Answer {
                question: Some(id), ..
            } => format!("answer:{id}:no"),
            _ => "retry".into(),
        };
        Button {
            label: label(text),
            data: format!("{}:{action}", self.run),
        }
    }

    /// `None` for data that no button of ours has.
    pub fn read(data: &str) -> Option<Self> {
        let (run, action) = data.split_once(':')?;
        let order = match action.split(':').collect::<Vec<_>>()[..] {
            ["stop"] => Order::Stop,
            ["continue"] => Order::Continue,
            ["retry"] => Order::Retry { member: None },
            ["answer", question, choice] => {
                let response = match choice {
                    "yes" => Response::Approve,
                    "no" => Response::Deny {
                        comment: String::new(),
                    },
                    option => Response::Choose(option.parse().ok()?),
                };
                Order::Answer {
                    question: Some(question.parse().ok()?),
                    response,
                }
            }
            _ => return None,
        };
        Some(Self {
            run: run.parse().ok()?,
            order,
        })
    }
}
