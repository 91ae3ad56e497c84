CHECK_TESTS += suite/export/formats
SCRIPT_TESTS += suite/export/answers.sh suite/export/forms.sh
