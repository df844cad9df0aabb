//! `/api/openapi.json`: what the handlers declare, with what all of them share.

use axum::{Json, Router, routing::get};
use utoipa::{
    OpenApi as _, PartialSchema,
    openapi::{
        Content, OpenApi, Ref, Required, ResponseBuilder,
        path::{Operation, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{App, error::ErrorReply, openai::OpenAiErrorReply};
use crate::run::Entry;

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(ErrorReply, OpenAiErrorReply, Entry)), security(("token" = [])))]
struct Shared;

/// The document is made for each request: it is seldom asked for, and would take a megabyte of memory.
pub fn route(declared: fn() -> OpenApi) -> Router<App> {
    let answer = move || async move { Json(document(declared())) };
    Router::new().route("/api/openapi.json", get(answer))
}

fn document(declared: OpenApi) -> OpenApi {
    let mut document = Shared::openapi().merge_from(declared);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    for (path, item) in &mut document.paths.paths {
        for operation in [
            &mut item.get,
            &mut item.post,
            &mut item.put,
            &mut item.patch,
            &mut item.delete,
        ]
        .into_iter()
        .flatten()
        {
            complete(path, operation);
        }
    }
    document
}

/// Adds the errors, and as a text each part of the path that the handler does not describe.
fn complete(path: &str, operation: &mut Operation) {
    let error = if path.starts_with("/v1/") {
        "OpenAiErrorReply"
    } else {
        "ErrorReply"
    };
    for (statuses, meaning) in [
        ("4XX", "The request is refused"),
        ("5XX", "The store or a model has failed"),
    ] {
        let content = Content::new(Some(Ref::from_schema_name(error)));
        let response = ResponseBuilder::new()
            .description(meaning)
            .content("application/json", content);
        operation
            .responses
            .responses
            .insert(statuses.into(), response.into());
    }
    operation.tags = path
        .trim_start_matches("/api")
        .split('/')
        .nth(1)
        .map(|tag| vec![tag.into()]);
    for name in path
        .split('/')
        .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    {
        let parameters = operation.parameters.get_or_insert_default();
        if parameters.iter().all(|parameter| parameter.name != name) {
            let parameter = ParameterBuilder::new()
                .name(name)
                .parameter_in(ParameterIn::Path);
            parameters.push(
                parameter
                    .required(Required::True)
                    .schema(Some(String::schema()))
                    .build(),
            );
        }
    }
}
