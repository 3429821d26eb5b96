from django.contrib.auth.views import LogoutView
from django.urls import path

from btd_site.core.views import accounts, audit_log, colleagues, health, help, jobs

urlpatterns = [
    path("setup/<str:token>/", accounts.set_up_site, name="set-up"),
    path("sign-in/", accounts.SignInView.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("join/<str:token>/", accounts.accept_invitation, name="join"),
    path("password/", accounts.request_password_reset, name="forgotten-password"),
    path("password/<uidb64>/<token>/", accounts.NewPasswordView.as_view(), name="new-password"),
    path("account/", accounts.edit_account, name="account"),
    path("account/password/", accounts.change_password, name="change-password"),
    path("school/", colleagues.rename_school, name="school"),
    path("colleagues/", colleagues.list_colleagues, name="colleagues"),
    path("colleagues/<int:user_id>/", colleagues.edit_colleague, name="colleague"),
    path(
        "colleagues/<int:user_id>/password/", colleagues.issue_password_link, name="password-link"
    ),
    path("colleagues/<int:user_id>/remove/", colleagues.remove_colleague, name="colleague-remove"),
    path(
        "invitations/<int:invitation_id>/withdraw/",
        colleagues.withdraw_invitation,
        name="invitation-withdraw",
    ),
    path("help/", help.render_help, name="help"),
    path("log/", audit_log.list_audit_log, name="log"),
    path("health/", health.check_health, name="health"),
    path("jobs/<int:job_id>/", jobs.render_job_progress, name="job"),
    path("files/<int:file_id>/", jobs.download_stored_file, name="stored-file"),
]
