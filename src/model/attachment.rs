use std::{ops::Deref, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::{Problem, text};

/// The most that a run's images and PDFs may take together. Gemini's API takes no more in one request.
pub const MEDIA_BYTES: u64 = 14 << 20;
pub const MOST_FILES: usize = 1000;
const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

/// A file that a person gives a run: a text, an image or a PDF.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    #[serde(flatten)]
    pub about: FileInfo,
    pub content: FileContent,
}

/// A file's text, or else its bytes in Base64. All seats share one copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct FileContent(Arc<str>);

impl From<String> for FileContent {
    fn from(content: String) -> Self {
        Self(content.into())
    }
}

impl From<FileContent> for String {
    fn from(content: FileContent) -> Self {
        (*content).into()
    }
}

impl Deref for FileContent {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// What a run's record says of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub name: String,
    /// `text/plain`, or that of an image or a PDF.
    pub media_type: String,
    pub bytes: u64,
}

named_enum! {
    /// Which files that are not text a route can pass on.
    #[derive(Default)]
    MediaSupport {
        #[default]
        None = "none",
        Images = "images",
        ImagesAndPdfs = "images_and_pdfs",
    }
}

impl MediaSupport {
    pub fn takes(self, file: &Attachment) -> bool {
        file.is_text() || self >= if file.is_image() { Self::Images } else { Self::ImagesAndPdfs }
    }
}

impl Attachment {
    const TEXT: &str = "text/plain";

    pub fn text(name: &str, text: String) -> Self {
        let about = FileInfo {
            name: text::excerpt(name, 300),
            media_type: Self::TEXT.into(),
            bytes: text.len() as u64,
        };
        Self { about, content: text.into() }
    }

    /// The bytes tell what kind of file it is, whatever its name.
    pub fn new(name: &str, bytes: &[u8]) -> Result<Self, Problem> {
        match infer::get(bytes).map(|kind| kind.mime_type()) {
            Some(media_type) if MEDIA_TYPES.contains(&media_type) => {
                let about = FileInfo {
                    name: text::excerpt(name, 300),
                    media_type: media_type.into(),
                    bytes: bytes.len() as u64,
                };
                Ok(Self { about, content: BASE64_STANDARD.encode(bytes).into() })
            }
            _ => text::decode(bytes, name).map(|text| Self::text(name, text)).map_err(|problem| {
                problem.help("give text saved as UTF-8, a PNG, JPEG, GIF or WebP image, or a PDF")
            }),
        }
    }

    /// Refuses a file that a person chose by itself and that holds nothing, which is never what they meant to give.
    pub fn unless_empty(self) -> Result<Self, Problem> {
        if self.content.trim().is_empty() {
            let problem = Problem::new(format!("{} is empty", self.about.name));
            return Err(problem.help("give it again with its content, or leave it out"));
        }
        Ok(self)
    }

    pub fn is_text(&self) -> bool {
        self.about.media_type == Self::TEXT
    }

    pub fn is_image(&self) -> bool {
        self.about.media_type.starts_with("image/")
    }

    /// Its name without any folders.
    pub fn file_name(&self) -> &str {
        self.about.name.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.about.media_type, &*self.content)
    }

    /// The bytes of an image or a PDF.
    pub fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&*self.content).unwrap_or_default()
    }

    /// Refuses files that are too many or too large together.
    pub fn check_limits(files: &[Self]) -> Result<(), Problem> {
        let total = |is_text| {
            files.iter().filter(|file| file.is_text() == is_text).map(|file| file.about.bytes).sum::<u64>()
        };
        let limit = if files.len() > MOST_FILES {
            format!("{MOST_FILES} files")
        } else if total(true) > text::INPUT_BYTES {
            format!("{} of text files", text::size(text::INPUT_BYTES))
        } else if total(false) > MEDIA_BYTES {
            format!("{} of images and PDFs", text::size(MEDIA_BYTES))
        } else {
            return Ok(());
        };
        Err(Problem::new(format!("a run takes at most {limit}")).help("give fewer or smaller files"))
    }
}
