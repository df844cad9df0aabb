//! What a run is given beside its goal: files, the run that it goes on from, and its chat's talk.

use std::sync::Arc;

use super::Runs;
use crate::{
    run::{
        Attachment, Kind, MAX_ATTACHMENTS, Run, RunId, Spec, Unread, UnreadFile, mark_unreadable,
    },
    store::StoreError,
};

/// A file whose bytes came with the request.
#[derive(Debug, Clone)]
pub struct Upload {
    pub name: String,
    pub bytes: Arc<[u8]>,
}

/// What comes with a request.
#[derive(Default)]
pub struct Material {
    /// A chat's files. The run reads them, and pauses at one that it cannot read.
    pub attachments: Vec<Attachment>,
    /// A program's files. One that cannot be read refuses the request.
    pub uploads: Vec<Upload>,
    /// Files of a conversation's earlier messages, the latest first. One that cannot be read is left out.
    pub earlier_uploads: Vec<Upload>,
    /// The caller has checked that the person may see it. An assistant takes only its attachments.
    pub continues: Option<Arc<Run>>,
}

/// An upload that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{file}")]
pub struct UnreadUpload {
    /// Its place among the request's uploads.
    pub index: usize,
    pub file: UnreadFile,
}

impl Runs {
    /// `spec` must have its final models, as they decide which pictures can be read.
    pub(super) async fn add_material<E>(&self, spec: &mut Spec, material: Material) -> Result<(), E>
    where
        E: From<UnreadUpload> + From<StoreError>,
    {
        let mut attachments = material.attachments;
        if let Some(surplus) = material.uploads.get(MAX_ATTACHMENTS) {
            let file = UnreadFile {
                name: Attachment::named(&surplus.name).name,
                why: Unread::TooMany,
            };
            let index = MAX_ATTACHMENTS;
            return Err(UnreadUpload { index, file }.into());
        }
        for (index, upload) in material.uploads.into_iter().enumerate() {
            let attachment = self.open_upload(spec, upload).await?;
            if let Some(file) = attachment.as_unread() {
                return Err(UnreadUpload { index, file }.into());
            }
            attachments.push(attachment);
        }
        let room = MAX_ATTACHMENTS.saturating_sub(attachments.len());
        for upload in material.earlier_uploads.into_iter().take(room) {
            let attachment = self.open_upload(spec, upload).await?;
            if attachment.unread.is_none() {
                attachments.push(attachment);
            }
        }
        // Before any that it has inherited.
        spec.attachments.splice(0..0, attachments);
        match &material.continues {
            Some(run) if spec.kind == Kind::Team => spec.go_on_from(run),
            Some(run) => spec.inherit_attachments(run),
            None => {}
        }
        spec.talk = self.talk.before(spec).await?;
        Ok(())
    }

    async fn open_upload(&self, spec: &Spec, upload: Upload) -> Result<Attachment, StoreError> {
        let mut attachment = Attachment::named(&upload.name);
        attachment.take(self.engine.open_file(&upload.name, upload.bytes).await?);
        let unstarted = Run::new(RunId(0), Arc::new(spec.clone()), Default::default());
        mark_unreadable(&unstarted, &mut attachment, &*self.engine);
        Ok(attachment)
    }
}
