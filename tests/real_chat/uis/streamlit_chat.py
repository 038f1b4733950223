import streamlit as st
from answer import words

messages = st.session_state.setdefault("messages", [])
for role, text in messages:
    st.chat_message(role).markdown(text)
if prompt := st.chat_input():
    st.chat_message("user").markdown(prompt)
    messages += [("user", prompt), ("assistant", st.chat_message("assistant").write_stream(words(prompt)))]
