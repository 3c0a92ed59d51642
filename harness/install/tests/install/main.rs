mod cache;
mod paths;
mod ranges;
mod releases;
mod support;
