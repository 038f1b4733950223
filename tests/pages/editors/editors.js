// Real editors as they come, to stand in for the composer of chat.js. .ci/live/editors bundles this file.
// Each takes an empty element and the attributes of a composer, and returns a way to read what the editor's
// own model holds, and a way to empty it.

import { createEmptyHistoryState, registerHistory } from "@lexical/history";
import { registerPlainText } from "@lexical/plain-text";
import { registerRichText } from "@lexical/rich-text";
import { Editor } from "@tiptap/core";
import { StarterKit } from "@tiptap/starter-kit";
import { $createParagraphNode, $getRoot, createEditor } from "lexical";
import { baseKeymap } from "prosemirror-commands";
import { keymap } from "prosemirror-keymap";
import { schema } from "prosemirror-schema-basic";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";
import Quill from "quill";
import OldQuill from "quill-1";

function dress(element, attributes) {
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  // Each editor's own style sheet has this rule.
  element.style.whiteSpace = "pre-wrap";
}

export function prosemirror(holder, attributes) {
  const empty = () => EditorState.create({ schema, plugins: [keymap(baseKeymap)] });
  const view = new EditorView(holder, { state: empty(), attributes: { ...attributes, style: "white-space: pre-wrap" } });
  const text = () => view.state.doc.textBetween(0, view.state.doc.content.size, "\n", "\n");
  return { text, clear: () => view.updateState(empty()) };
}

export function tiptap(holder, attributes) {
  const editor = new Editor({ element: holder, extensions: [StarterKit], editorProps: { attributes } });
  const text = () => editor.getText({ blockSeparator: "\n" });
  return { text, clear: () => editor.commands.clearContent() };
}

const lexicalWith = (register) => (holder, attributes) => {
  const editor = createEditor({ namespace: "chat" });
  dress(holder, { ...attributes, contenteditable: "true" });
  editor.setRootElement(holder);
  register(editor);
  registerHistory(editor, createEmptyHistoryState(), 300);
  const clear = () => editor.update(() => void $getRoot().clear().append($createParagraphNode()).selectEnd());
  const text = () => editor.read(() => $getRoot().getChildren().map((block) => block.getTextContent()).join("\n"));
  clear();
  return { text, clear };
};

export const lexical = lexicalWith(registerRichText);
export const lexicalPlain = lexicalWith(registerPlainText);

const quillOf = (Version) => (holder, attributes) => {
  const editor = new Version(holder);
  dress(editor.root, attributes);
  return { text: () => editor.getText().slice(0, -1), clear: () => editor.setText("") };
};

export const quill = quillOf(Quill);
export const oldQuill = quillOf(OldQuill);
