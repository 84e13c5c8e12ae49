//! Calls any method of the protocol, knowing it only from the descriptor.

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MessageDescriptor, MethodDescriptor, Value};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::Channel;
use tonic::{Code, Status};

pub fn all() -> Vec<MethodDescriptor> {
    let pool = DescriptorPool::decode(oriel_proto::FILE_DESCRIPTOR_SET).unwrap();
    pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect()
}

/// A request that names `world`, or `None` if it has no place for one.
pub fn naming(request: MessageDescriptor, world: &str) -> Option<DynamicMessage> {
    let (field, value) = request.fields().find_map(|field| match (field.name(), field.kind()) {
        ("world" | "name", Kind::String) => Some((field, Value::String(world.into()))),
        ("edit", Kind::Message(edit)) => Some((field, Value::Message(naming(edit, world)?))),
        _ => None,
    })?;
    let mut message = DynamicMessage::new(request);
    message.set_field(&field, value);
    Some(message)
}

/// The status of a call with one message, as far as its first answer. `Watch` has none until an edit comes.
pub async fn call(channel: &Channel, method: &MethodDescriptor, world: &str, authorization: Option<&str>) -> Code {
    let message = naming(method.input(), world).unwrap_or_else(|| DynamicMessage::new(method.input()));
    let mut request = tonic::Request::new(tokio_stream::once(message));
    if let Some(authorization) = authorization {
        request.metadata_mut().insert("authorization", authorization.parse().unwrap());
    }
    let path = format!("/{}/{}", method.parent_service().full_name(), method.name()).parse().unwrap();
    let mut client = tonic::client::Grpc::new(channel.clone());
    client.ready().await.unwrap();
    let first = match client.streaming(request, path, Dynamic(method.output())).await {
        Ok(_) if method.name() == "Watch" => Ok(None),
        Ok(answers) => answers.into_inner().message().await,
        Err(status) => Err(status),
    };
    first.map_or_else(|status| status.code(), |answer| answer.as_ref().and_then(failure).unwrap_or(Code::Ok))
}

fn failure(answer: &DynamicMessage) -> Option<Code> {
    Some(answer.get_field_by_name("failure")?.as_message()?.get_field_by_name("code")?.as_i32()?.into())
}

#[derive(Clone)]
struct Dynamic(MessageDescriptor);

impl Codec for Dynamic {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        self.clone()
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Encoder for Dynamic {
    type Item = DynamicMessage;
    type Error = Status;

    fn encode(&mut self, message: DynamicMessage, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        message.encode(buffer).unwrap();
        Ok(())
    }
}

impl Decoder for Dynamic {
    type Item = DynamicMessage;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<DynamicMessage>, Status> {
        Ok(Some(DynamicMessage::decode(self.0.clone(), buffer).unwrap()))
    }
}
